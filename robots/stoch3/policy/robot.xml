<mujoco model="stoch3">
  <compiler angle="radian" />
  <custom>
    <numeric name="kp" data="55.4796" />
    <numeric name="kd" data="1.6416947" />
    <numeric name="speed_limits" data="25.345577 25.345577 25.345577 25.345577 25.345577 25.345577 25.345577 25.345577 25.345577 25.345577 25.345577 25.345577" />
    <numeric name="default_pose" data="-0.0998 0.8275 -1.5405 0.0998 0.8275 -1.5405 -0.0998 0.9905 -1.4779 0.0998 0.9905 -1.4779" />
  </custom>
  <worldbody>
    <body name="trunk">
      <freejoint />
      <inertial mass="9.757" pos="0 0 0.014" fullinertia="0.041000098 0.2450001 0.2700001 0 0 0" />
      <geom name="trunk" type="box" pos="0 0 0" size="0.2707 0.164545 0.05" contype="0" conaffinity="0" group="4" />
      <body name="head" />
      <geom type="box" size="0.27 0.1 0.05" mass="0" rgba="0.72 0.74 0.77 1" pos="0 0 0" xyaxes="1 0 0 0 1 0" />
      <body name="FR_hip" pos="0.2707 -0.1015 0">
        <inertial mass="0.945" pos="0 0 0" fullinertia="0.001000098 0.001400098 0.001000098 0 0 0" />
        <joint name="FR_hip_joint" axis="1 0 0" range="-1.571 1.571" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
        <body name="FR_thigh" pos="0 -0.125 0">
          <inertial mass="2.496" pos="0 0 -0.055" fullinertia="0.004900098 0.005400098 0.001200098 0 0 0" />
          <joint name="FR_thigh_joint" axis="0 1 0" range="-1.571 3.142" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
          <body name="FR_calf" pos="0 0 -0.297">
            <inertial mass="0.429" pos="0 0 -0.139" fullinertia="0.003700098 0.003700098 0.000100098 0 0 0" />
            <joint name="FR_calf_joint" axis="0 1 0" range="-3.142 0" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
            <geom name="FR_shin" type="capsule" size="0.01401" fromto="0 0 0 0 0 -0.265" rgba="0.72 0.74 0.77 1" />
            <geom name="FR_foot" size="0.035" pos="0 0 -0.3" rgba="0.08 0.08 0.08 1" />
          </body>
          <geom name="FR_thigh" type="capsule" size="0.021015" fromto="0 0 0 0 0 -0.297" rgba="0.72 0.74 0.77 1" />
        </body>
        <geom type="cylinder" size="0.064446 0.02802" pos="0 -0.0875 0" zaxis="0 1 0" rgba="0.2 0.2 0.22 1" />
      </body>
      <body name="FL_hip" pos="0.2707 0.1015 0">
        <inertial mass="0.945" pos="0 0 0" fullinertia="0.001000098 0.001400098 0.001000098 0 0 0" />
        <joint name="FL_hip_joint" axis="1 0 0" range="-1.571 1.571" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
        <body name="FL_thigh" pos="0 0.125 0">
          <inertial mass="2.496" pos="0 0 -0.055" fullinertia="0.004900098 0.005400098 0.001200098 0 0 0" />
          <joint name="FL_thigh_joint" axis="0 1 0" range="-1.571 3.142" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
          <body name="FL_calf" pos="0 0 -0.297">
            <inertial mass="0.429" pos="0 0 -0.139" fullinertia="0.003700098 0.003700098 0.000100098 0 0 0" />
            <joint name="FL_calf_joint" axis="0 1 0" range="-3.142 0" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
            <geom name="FL_shin" type="capsule" size="0.01401" fromto="0 0 0 0 0 -0.265" rgba="0.72 0.74 0.77 1" />
            <geom name="FL_foot" size="0.035" pos="0 0 -0.3" rgba="0.08 0.08 0.08 1" />
          </body>
          <geom name="FL_thigh" type="capsule" size="0.021015" fromto="0 0 0 0 0 -0.297" rgba="0.72 0.74 0.77 1" />
        </body>
        <geom type="cylinder" size="0.064446 0.02802" pos="0 0.0875 0" zaxis="0 1 0" rgba="0.2 0.2 0.22 1" />
      </body>
      <body name="RR_hip" pos="-0.2707 -0.1015 0">
        <inertial mass="0.945" pos="0 0 0" fullinertia="0.001000098 0.001400098 0.001000098 0 0 0" />
        <joint name="RR_hip_joint" axis="1 0 0" range="-1.571 1.571" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
        <body name="RR_thigh" pos="0 -0.125 0">
          <inertial mass="2.496" pos="0 0 -0.055" fullinertia="0.004900098 0.005400098 0.001200098 0 0 0" />
          <joint name="RR_thigh_joint" axis="0 1 0" range="-1.571 3.142" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
          <body name="RR_calf" pos="0 0 -0.297">
            <inertial mass="0.429" pos="0 0 -0.139" fullinertia="0.003700098 0.003700098 0.000100098 0 0 0" />
            <joint name="RR_calf_joint" axis="0 1 0" range="-3.142 0" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
            <geom name="RR_shin" type="capsule" size="0.01401" fromto="0 0 0 0 0 -0.265" rgba="0.72 0.74 0.77 1" />
            <geom name="RR_foot" size="0.035" pos="0 0 -0.3" rgba="0.08 0.08 0.08 1" />
          </body>
          <geom name="RR_thigh" type="capsule" size="0.021015" fromto="0 0 0 0 0 -0.297" rgba="0.72 0.74 0.77 1" />
        </body>
        <geom type="cylinder" size="0.064446 0.02802" pos="0 -0.0875 0" zaxis="0 1 0" rgba="0.2 0.2 0.22 1" />
      </body>
      <body name="RL_hip" pos="-0.2707 0.1015 0">
        <inertial mass="0.945" pos="0 0 0" fullinertia="0.001000098 0.001400098 0.001000098 0 0 0" />
        <joint name="RL_hip_joint" axis="1 0 0" range="-1.571 1.571" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
        <body name="RL_thigh" pos="0 0.125 0">
          <inertial mass="2.496" pos="0 0 -0.055" fullinertia="0.004900098 0.005400098 0.001200098 0 0 0" />
          <joint name="RL_thigh_joint" axis="0 1 0" range="-1.571 3.142" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
          <body name="RL_calf" pos="0 0 -0.297">
            <inertial mass="0.429" pos="0 0 -0.139" fullinertia="0.003700098 0.003700098 0.000100098 0 0 0" />
            <joint name="RL_calf_joint" axis="0 1 0" range="-3.142 0" actuatorfrcrange="-54 54" armature="0.01943173" frictionloss="0.8" damping="0" />
            <geom name="RL_shin" type="capsule" size="0.01401" fromto="0 0 0 0 0 -0.265" rgba="0.72 0.74 0.77 1" />
            <geom name="RL_foot" size="0.035" pos="0 0 -0.3" rgba="0.08 0.08 0.08 1" />
          </body>
          <geom name="RL_thigh" type="capsule" size="0.021015" fromto="0 0 0 0 0 -0.297" rgba="0.72 0.74 0.77 1" />
        </body>
        <geom type="cylinder" size="0.064446 0.02802" pos="0 0.0875 0" zaxis="0 1 0" rgba="0.2 0.2 0.22 1" />
      </body>
    </body>
  </worldbody>
</mujoco>
