<!-- A stand-in for Mule, of the IISc Stoch Lab. Nothing about the real robot is public but its gains, kp 220 and kd 3.
     Every figure here is assumed: a plausible 55 kg machine for those gains. A policy trained on it is not one for
     the real Mule; to get that, give the real robot's file as config.robot.file. -->
<mujoco model="mule">
  <compiler angle="radian"/>

  <default>
    <joint axis="0 1 0" actuatorfrcrange="-180 180" frictionloss="2" armature="0.06"/>
    <default class="abduction"><joint axis="1 0 0" range="-0.8 0.8"/></default>
    <default class="flexion"><joint range="-0.9 3.1"/></default>
    <default class="knee"><joint range="-2.8 -0.6"/></default>
    <default class="foot"><geom size="0.04" pos="0 0 -0.34"/></default>
  </default>

  <worldbody>
    <body name="trunk">
      <freejoint/>
      <inertial mass="29" pos="0 0 0" diaginertia="0.25 1.15 1.27"/>
      <geom type="box" size="0.34 0.14 0.08"/>

      <body name="FR_hip" pos="0.33 -0.1 0">
        <inertial mass="2" pos="0 0 0" diaginertia="0.004 0.005 0.004"/>
        <joint name="FR_hip_joint" class="abduction"/>
        <body name="FR_thigh" pos="0 -0.125 0">
          <inertial mass="3.7" pos="0 0 -0.055" diaginertia="0.04 0.04 0.007"/>
          <joint name="FR_thigh_joint" class="flexion"/>
          <body name="FR_calf" pos="0 0 -0.34">
            <inertial mass="0.8" pos="0 0 -0.19" diaginertia="0.013 0.013 0.0004"/>
            <joint name="FR_calf_joint" class="knee"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>

      <body name="FL_hip" pos="0.33 0.1 0">
        <inertial mass="2" pos="0 0 0" diaginertia="0.004 0.005 0.004"/>
        <joint name="FL_hip_joint" class="abduction"/>
        <body name="FL_thigh" pos="0 0.125 0">
          <inertial mass="3.7" pos="0 0 -0.055" diaginertia="0.04 0.04 0.007"/>
          <joint name="FL_thigh_joint" class="flexion"/>
          <body name="FL_calf" pos="0 0 -0.34">
            <inertial mass="0.8" pos="0 0 -0.19" diaginertia="0.013 0.013 0.0004"/>
            <joint name="FL_calf_joint" class="knee"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>

      <body name="RR_hip" pos="-0.33 -0.1 0">
        <inertial mass="2" pos="0 0 0" diaginertia="0.004 0.005 0.004"/>
        <joint name="RR_hip_joint" class="abduction"/>
        <body name="RR_thigh" pos="0 -0.125 0">
          <inertial mass="3.7" pos="0 0 -0.055" diaginertia="0.04 0.04 0.007"/>
          <joint name="RR_thigh_joint" class="flexion"/>
          <body name="RR_calf" pos="0 0 -0.34">
            <inertial mass="0.8" pos="0 0 -0.19" diaginertia="0.013 0.013 0.0004"/>
            <joint name="RR_calf_joint" class="knee"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>

      <body name="RL_hip" pos="-0.33 0.1 0">
        <inertial mass="2" pos="0 0 0" diaginertia="0.004 0.005 0.004"/>
        <joint name="RL_hip_joint" class="abduction"/>
        <body name="RL_thigh" pos="0 0.125 0">
          <inertial mass="3.7" pos="0 0 -0.055" diaginertia="0.04 0.04 0.007"/>
          <joint name="RL_thigh_joint" class="flexion"/>
          <body name="RL_calf" pos="0 0 -0.34">
            <inertial mass="0.8" pos="0 0 -0.19" diaginertia="0.013 0.013 0.0004"/>
            <joint name="RL_calf_joint" class="knee"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
