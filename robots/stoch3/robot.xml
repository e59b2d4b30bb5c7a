<!-- Stoch 3 of the IISc Stoch Lab, from the figures in the lab's public URDF and its ICRA 2023 paper.
     The calf's mass and inertia include the foot's.
     Assumed: a peak torque of 54 N·m (18 is nominal); dry joint friction; the trunk's length and width; its inertia,
     that of a uniform box, since the published one is implausibly small; the abduction links' inertia.
     Gains, speed limits, armature, the legs' thickness and the pose are assumed when this file is read. -->
<mujoco model="stoch3">
  <compiler angle="radian"/>

  <default>
    <joint axis="0 1 0" actuatorfrcrange="-54 54" frictionloss="0.8"/>
    <default class="abduction"><joint axis="1 0 0" range="-1.571 1.571"/></default>
    <default class="flexion"><joint range="-1.571 3.142"/></default>
    <default class="knee"><joint range="-3.142 0"/></default>
    <default class="foot"><geom size="0.035" pos="0 0 -0.3"/></default>
  </default>

  <worldbody>
    <body name="trunk">
      <freejoint/>
      <inertial mass="9.757" pos="0 0 0.014" diaginertia="0.041 0.245 0.27"/>
      <geom type="box" size="0.27 0.1 0.05"/>

      <body name="FR_hip" pos="0.2707 -0.1015 0">
        <inertial mass="0.945" pos="0 0 0" diaginertia="0.001 0.0014 0.001"/>
        <joint name="FR_hip_joint" class="abduction"/>
        <body name="FR_thigh" pos="0 -0.125 0">
          <inertial mass="2.496" pos="0 0 -0.055" diaginertia="0.0049 0.0054 0.0012"/>
          <joint name="FR_thigh_joint" class="flexion"/>
          <body name="FR_calf" pos="0 0 -0.297">
            <inertial mass="0.429" pos="0 0 -0.139" diaginertia="0.0037 0.0037 0.0001"/>
            <joint name="FR_calf_joint" class="knee"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>

      <body name="FL_hip" pos="0.2707 0.1015 0">
        <inertial mass="0.945" pos="0 0 0" diaginertia="0.001 0.0014 0.001"/>
        <joint name="FL_hip_joint" class="abduction"/>
        <body name="FL_thigh" pos="0 0.125 0">
          <inertial mass="2.496" pos="0 0 -0.055" diaginertia="0.0049 0.0054 0.0012"/>
          <joint name="FL_thigh_joint" class="flexion"/>
          <body name="FL_calf" pos="0 0 -0.297">
            <inertial mass="0.429" pos="0 0 -0.139" diaginertia="0.0037 0.0037 0.0001"/>
            <joint name="FL_calf_joint" class="knee"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>

      <body name="RR_hip" pos="-0.2707 -0.1015 0">
        <inertial mass="0.945" pos="0 0 0" diaginertia="0.001 0.0014 0.001"/>
        <joint name="RR_hip_joint" class="abduction"/>
        <body name="RR_thigh" pos="0 -0.125 0">
          <inertial mass="2.496" pos="0 0 -0.055" diaginertia="0.0049 0.0054 0.0012"/>
          <joint name="RR_thigh_joint" class="flexion"/>
          <body name="RR_calf" pos="0 0 -0.297">
            <inertial mass="0.429" pos="0 0 -0.139" diaginertia="0.0037 0.0037 0.0001"/>
            <joint name="RR_calf_joint" class="knee"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>

      <body name="RL_hip" pos="-0.2707 0.1015 0">
        <inertial mass="0.945" pos="0 0 0" diaginertia="0.001 0.0014 0.001"/>
        <joint name="RL_hip_joint" class="abduction"/>
        <body name="RL_thigh" pos="0 0.125 0">
          <inertial mass="2.496" pos="0 0 -0.055" diaginertia="0.0049 0.0054 0.0012"/>
          <joint name="RL_thigh_joint" class="flexion"/>
          <body name="RL_calf" pos="0 0 -0.297">
            <inertial mass="0.429" pos="0 0 -0.139" diaginertia="0.0037 0.0037 0.0001"/>
            <joint name="RL_calf_joint" class="knee"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
