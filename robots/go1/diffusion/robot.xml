<mujoco model="go1">
  <compiler angle="radian" />

  <custom>
    <numeric name="kp" data="20" />
    <numeric name="kd" data="0.5" />
    <numeric name="speed_limits" data="30 30 20 30 30 20 30 30 20 30 30 20" />
    <numeric name="default_pose" data="-0.1 0.8 -1.5 0.1 0.8 -1.5 -0.1 1 -1.5 0.1 1 -1.5" />
  </custom>

  <default>
    <joint armature="0.005" frictionloss="0.3" actuatorfrcrange="-23.7 23.7" axis="0 1 0" />
    <geom rgba="0.72 0.74 0.77 1" />
    <default class="abduction"><joint axis="1 0 0" range="-0.863 0.863" /></default>
    <default class="flexion"><joint range="-0.663 2.966" /></default>
    <default class="knee"><joint range="-2.721 -0.888" armature="0.01" frictionloss="1" actuatorfrcrange="-35.55 35.55" /></default>
    <default class="hip"><geom type="cylinder" size="0.046 0.02" zaxis="0 1 0" rgba="0.3 0.31 0.34 1" /></default>
    <default class="thigh"><geom type="capsule" size="0.015" fromto="0 0 0 0 0 -0.213" /></default>
    <default class="shin"><geom type="capsule" size="0.01" fromto="0 0 0 0.02 0 -0.13" rgba="0.2 0.2 0.22 1" /></default>
    <default class="ankle"><geom type="capsule" size="0.01" fromto="0.02 0 -0.13 0.003 0 -0.19" rgba="0.2 0.2 0.22 1" /></default>
    <default class="foot"><geom size="0.023" pos="0 0 -0.213" rgba="0.08 0.08 0.08 1" /></default>
    <default class="trim">
      <geom contype="0" conaffinity="0" />
      <default class="motor"><geom type="cylinder" size="0.044 0.018" zaxis="0 1 0" /></default>
      <default class="fairing"><geom type="ellipsoid" size="0.03 0.017 0.115" pos="0 0 -0.075" /></default>
      <default class="lens"><geom size="0.011" rgba="0.15 0.45 0.75 1" /></default>
    </default>
  </default>

  <worldbody>
    <body name="trunk">
      <freejoint />
      <inertial mass="5.204" pos="0.022 0.002 0" diaginertia="0.0168 0.063 0.0717" />
      <geom name="trunk" type="box" size="0.19 0.095 0.057" group="3" />
      <geom class="trim" type="box" size="0.135 0.092 0.052" />
      <geom class="trim" type="box" size="0.23 0.05 0.05" />
      <geom class="trim" type="ellipsoid" size="0.22 0.085 0.022" pos="0 0 0.048" />
      <geom class="trim" type="ellipsoid" size="0.055 0.06 0.058" pos="0.225 0 0.005" />
      <geom class="trim" type="ellipsoid" size="0.025 0.046 0.044" pos="0.26 0 0.005" rgba="0.08 0.08 0.1 1" />
      <geom class="lens" pos="0.274 0.018 0.015" />
      <geom class="lens" pos="0.274 -0.018 0.015" />
      <site name="bumper0" pos="0.228 0 0" size="0.057" group="4" />
      <body name="head">
        <geom type="box" pos="0.235 0 0" size="0.045 0.055 0.052" group="3" mass="0" />
      </body>

      <body name="FR_hip" pos="0.1881 -0.04675 0">
        <inertial mass="0.68" pos="0 0 0" diaginertia="0.0005 0.0007 0.0005" />
        <joint name="FR_hip_joint" class="abduction" />
        <geom class="hip" pos="0 -0.04 0" />
        <body name="FR_thigh" pos="0 -0.08 0">
          <inertial mass="1.009" pos="0 0 -0.031" diaginertia="0.0047 0.0046 0.0008" />
          <joint name="FR_thigh_joint" class="flexion" />
          <geom name="FR_thigh" class="thigh" />
          <geom class="motor" />
          <geom class="fairing" />
          <body name="FR_calf" pos="0 0 -0.213">
            <inertial mass="0.196" pos="0 0 -0.146" diaginertia="0.0015 0.0015 0.00004" />
            <joint name="FR_calf_joint" class="knee" />
            <geom name="FR_shin" class="shin" />
            <geom class="ankle" />
            <geom name="FR_foot" class="foot" />
          </body>
        </body>
      </body>

      <body name="FL_hip" pos="0.1881 0.04675 0">
        <inertial mass="0.68" pos="0 0 0" diaginertia="0.0005 0.0007 0.0005" />
        <joint name="FL_hip_joint" class="abduction" />
        <geom class="hip" pos="0 0.04 0" />
        <body name="FL_thigh" pos="0 0.08 0">
          <inertial mass="1.009" pos="0 0 -0.031" diaginertia="0.0047 0.0046 0.0008" />
          <joint name="FL_thigh_joint" class="flexion" />
          <geom name="FL_thigh" class="thigh" />
          <geom class="motor" />
          <geom class="fairing" />
          <body name="FL_calf" pos="0 0 -0.213">
            <inertial mass="0.196" pos="0 0 -0.146" diaginertia="0.0015 0.0015 0.00004" />
            <joint name="FL_calf_joint" class="knee" />
            <geom name="FL_shin" class="shin" />
            <geom class="ankle" />
            <geom name="FL_foot" class="foot" />
          </body>
        </body>
      </body>

      <body name="RR_hip" pos="-0.1881 -0.04675 0">
        <inertial mass="0.68" pos="0 0 0" diaginertia="0.0005 0.0007 0.0005" />
        <joint name="RR_hip_joint" class="abduction" />
        <geom class="hip" pos="0 -0.04 0" />
        <body name="RR_thigh" pos="0 -0.08 0">
          <inertial mass="1.009" pos="0 0 -0.031" diaginertia="0.0047 0.0046 0.0008" />
          <joint name="RR_thigh_joint" class="flexion" />
          <geom name="RR_thigh" class="thigh" />
          <geom class="motor" />
          <geom class="fairing" />
          <body name="RR_calf" pos="0 0 -0.213">
            <inertial mass="0.196" pos="0 0 -0.146" diaginertia="0.0015 0.0015 0.00004" />
            <joint name="RR_calf_joint" class="knee" />
            <geom name="RR_shin" class="shin" />
            <geom class="ankle" />
            <geom name="RR_foot" class="foot" />
          </body>
        </body>
      </body>

      <body name="RL_hip" pos="-0.1881 0.04675 0">
        <inertial mass="0.68" pos="0 0 0" diaginertia="0.0005 0.0007 0.0005" />
        <joint name="RL_hip_joint" class="abduction" />
        <geom class="hip" pos="0 0.04 0" />
        <body name="RL_thigh" pos="0 0.08 0">
          <inertial mass="1.009" pos="0 0 -0.031" diaginertia="0.0047 0.0046 0.0008" />
          <joint name="RL_thigh_joint" class="flexion" />
          <geom name="RL_thigh" class="thigh" />
          <geom class="motor" />
          <geom class="fairing" />
          <body name="RL_calf" pos="0 0 -0.213">
            <inertial mass="0.196" pos="0 0 -0.146" diaginertia="0.0015 0.0015 0.00004" />
            <joint name="RL_calf_joint" class="knee" />
            <geom name="RL_shin" class="shin" />
            <geom class="ankle" />
            <geom name="RL_foot" class="foot" />
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
