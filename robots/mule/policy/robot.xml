<mujoco model="mule">
  <compiler angle="radian" />
  <custom>
    <numeric name="kp" data="220" />
    <numeric name="kd" data="3" />
    <numeric name="speed_limits" data="23.746785 23.746785 23.746785 23.746785 23.746785 23.746785 23.746785 23.746785 23.746785 23.746785 23.746785 23.746785" />
    <numeric name="default_pose" data="-0.1 0.8265 -1.5479 0.1 0.8265 -1.5479 -0.1 0.9905 -1.4853 0.1 0.9905 -1.4853" />
  </custom>
  <worldbody>
    <body name="trunk">
      <freejoint />
      <inertial mass="29" pos="0 0 0" fullinertia="0.25000029 1.1500003 1.2700003 0 0 0" />
      <geom name="trunk" type="box" pos="0 0 0" size="0.33 0.17182 0.08" rgba="0.72 0.74 0.77 1" />
      <body name="FR_hip" pos="0.33 -0.1 0">
        <inertial mass="2" pos="0 0 0" fullinertia="0.00400029 0.00500029 0.00400029 0 0 0" />
        <joint name="FR_hip_joint" axis="1 0 0" range="-0.8 0.8" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
        <body name="FR_thigh" pos="0 -0.125 0">
          <inertial mass="3.7" pos="0 0 -0.055" fullinertia="0.04000029 0.04000029 0.00700029 0 0 0" />
          <joint name="FR_thigh_joint" axis="0 1 0" range="-0.9 3.1" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
          <body name="FR_calf" pos="0 0 -0.34">
            <inertial mass="0.8" pos="0 0 -0.19" fullinertia="0.01300029 0.01300029 0.00040029 0 0 0" />
            <joint name="FR_calf_joint" axis="0 1 0" range="-2.8 -0.6" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
            <geom name="FR_shin" type="capsule" size="0.01596" fromto="0 0 0 0 0 -0.3" rgba="0.2 0.2 0.22 1" />
            <geom name="FR_foot" size="0.04" pos="0 0 -0.34" rgba="0.08 0.08 0.08 1" />
          </body>
          <geom name="FR_thigh" type="capsule" size="0.02394" fromto="0 0 0 0 0 -0.34" rgba="0.72 0.74 0.77 1" />
        </body>
        <geom type="cylinder" size="0.073416 0.03192" pos="0 -0.0875 0" zaxis="0 1 0" rgba="0.2 0.2 0.22 1" />
      </body>
      <body name="FL_hip" pos="0.33 0.1 0">
        <inertial mass="2" pos="0 0 0" fullinertia="0.00400029 0.00500029 0.00400029 0 0 0" />
        <joint name="FL_hip_joint" axis="1 0 0" range="-0.8 0.8" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
        <body name="FL_thigh" pos="0 0.125 0">
          <inertial mass="3.7" pos="0 0 -0.055" fullinertia="0.04000029 0.04000029 0.00700029 0 0 0" />
          <joint name="FL_thigh_joint" axis="0 1 0" range="-0.9 3.1" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
          <body name="FL_calf" pos="0 0 -0.34">
            <inertial mass="0.8" pos="0 0 -0.19" fullinertia="0.01300029 0.01300029 0.00040029 0 0 0" />
            <joint name="FL_calf_joint" axis="0 1 0" range="-2.8 -0.6" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
            <geom name="FL_shin" type="capsule" size="0.01596" fromto="0 0 0 0 0 -0.3" rgba="0.2 0.2 0.22 1" />
            <geom name="FL_foot" size="0.04" pos="0 0 -0.34" rgba="0.08 0.08 0.08 1" />
          </body>
          <geom name="FL_thigh" type="capsule" size="0.02394" fromto="0 0 0 0 0 -0.34" rgba="0.72 0.74 0.77 1" />
        </body>
        <geom type="cylinder" size="0.073416 0.03192" pos="0 0.0875 0" zaxis="0 1 0" rgba="0.2 0.2 0.22 1" />
      </body>
      <body name="RR_hip" pos="-0.33 -0.1 0">
        <inertial mass="2" pos="0 0 0" fullinertia="0.00400029 0.00500029 0.00400029 0 0 0" />
        <joint name="RR_hip_joint" axis="1 0 0" range="-0.8 0.8" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
        <body name="RR_thigh" pos="0 -0.125 0">
          <inertial mass="3.7" pos="0 0 -0.055" fullinertia="0.04000029 0.04000029 0.00700029 0 0 0" />
          <joint name="RR_thigh_joint" axis="0 1 0" range="-0.9 3.1" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
          <body name="RR_calf" pos="0 0 -0.34">
            <inertial mass="0.8" pos="0 0 -0.19" fullinertia="0.01300029 0.01300029 0.00040029 0 0 0" />
            <joint name="RR_calf_joint" axis="0 1 0" range="-2.8 -0.6" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
            <geom name="RR_shin" type="capsule" size="0.01596" fromto="0 0 0 0 0 -0.3" rgba="0.2 0.2 0.22 1" />
            <geom name="RR_foot" size="0.04" pos="0 0 -0.34" rgba="0.08 0.08 0.08 1" />
          </body>
          <geom name="RR_thigh" type="capsule" size="0.02394" fromto="0 0 0 0 0 -0.34" rgba="0.72 0.74 0.77 1" />
        </body>
        <geom type="cylinder" size="0.073416 0.03192" pos="0 -0.0875 0" zaxis="0 1 0" rgba="0.2 0.2 0.22 1" />
      </body>
      <body name="RL_hip" pos="-0.33 0.1 0">
        <inertial mass="2" pos="0 0 0" fullinertia="0.00400029 0.00500029 0.00400029 0 0 0" />
        <joint name="RL_hip_joint" axis="1 0 0" range="-0.8 0.8" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
        <body name="RL_thigh" pos="0 0.125 0">
          <inertial mass="3.7" pos="0 0 -0.055" fullinertia="0.04000029 0.04000029 0.00700029 0 0 0" />
          <joint name="RL_thigh_joint" axis="0 1 0" range="-0.9 3.1" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
          <body name="RL_calf" pos="0 0 -0.34">
            <inertial mass="0.8" pos="0 0 -0.19" fullinertia="0.01300029 0.01300029 0.00040029 0 0 0" />
            <joint name="RL_calf_joint" axis="0 1 0" range="-2.8 -0.6" actuatorfrcrange="-180 180" armature="0.06" frictionloss="2" />
            <geom name="RL_shin" type="capsule" size="0.01596" fromto="0 0 0 0 0 -0.3" rgba="0.2 0.2 0.22 1" />
            <geom name="RL_foot" size="0.04" pos="0 0 -0.34" rgba="0.08 0.08 0.08 1" />
          </body>
          <geom name="RL_thigh" type="capsule" size="0.02394" fromto="0 0 0 0 0 -0.34" rgba="0.72 0.74 0.77 1" />
        </body>
        <geom type="cylinder" size="0.073416 0.03192" pos="0 0.0875 0" zaxis="0 1 0" rgba="0.2 0.2 0.22 1" />
      </body>
    </body>
  </worldbody>
</mujoco>
