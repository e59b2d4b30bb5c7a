<mujoco model="go2">
  <compiler angle="radian" />

  <custom>
    <numeric name="kp" data="20" />
    <numeric name="kd" data="0.5" />
    <numeric name="speed_limits" data="30 30 15.7 30 30 15.7 30 30 15.7 30 30 15.7" />
    <numeric name="corner_speeds" data="13.5 13.5 7 13.5 13.5 7 13.5 13.5 7 13.5 13.5 7" />
    <numeric name="driving_torques" data="20.2 20.2 38.7 20.2 20.2 38.7 20.2 20.2 38.7 20.2 20.2 38.7" />
    <numeric name="default_pose" data="-0.1 0.8 -1.5 0.1 0.8 -1.5 -0.1 1 -1.5 0.1 1 -1.5" />
  </custom>

  <default>
    <joint armature="0.01" frictionloss="0.2" damping="0.1" actuatorfrcrange="-23.4 23.4" axis="0 1 0" />
    <geom rgba="0.76 0.78 0.82 1" mass="0" />
    <default class="abduction"><joint axis="1 0 0" range="-1.0472 1.0472" /></default>
    <default class="knee"><joint range="-2.7227 -0.83776" actuatorfrcrange="-44.9 44.9" /></default>
    <default class="hip"><geom type="cylinder" size="0.046 0.02" zaxis="0 1 0" rgba="0.3 0.31 0.34 1" /></default>
    <default class="thigh"><geom type="box" size="0.017 0.01225 0.1065" pos="0 0 -0.1065" /></default>
    <default class="shin"><geom type="capsule" size="0.013 0.06" pos="0.01 0 -0.06" euler="0 -0.2 0" /></default>
    <default class="ankle"><geom type="capsule" size="0.011 0.0325" pos="0.02 0 -0.148" euler="0 0.05 0" /></default>
    <default class="foot"><geom size="0.022" pos="-0.002 0 -0.213" rgba="0.08 0.08 0.08 1" /></default>
    <default class="trim">
      <geom contype="0" conaffinity="0" />
      <default class="motor"><geom type="cylinder" size="0.047 0.018" zaxis="0 1 0" /></default>
      <default class="fairing"><geom type="ellipsoid" size="0.034 0.018 0.115" pos="0 0 -0.075" /></default>
    </default>
  </default>

  <worldbody>
    <body name="trunk">
      <freejoint />
      <inertial mass="6.921" pos="0.021112 0 -0.005366" fullinertia="0.02448 0.098077 0.107 0.00012166 0.0014849 -0.0000312" />
      <geom name="trunk" type="box" size="0.1881 0.095 0.057" group="3" />
      <geom class="trim" type="box" size="0.135 0.09 0.052" />
      <geom class="trim" type="capsule" size="0.054" fromto="-0.2 0 0.003 0.28 0 0.003" />
      <geom class="trim" type="ellipsoid" size="0.2 0.088 0.02" pos="0 0 0.05" />
      <geom class="trim" size="0.014" pos="0.326 0 0.025" rgba="0.08 0.08 0.1 1" />
      <site name="bumper0" pos="0.285 0 0.01" size="0.05" group="4" />
      <site name="bumper1" pos="0.293 0 -0.06" size="0.047" group="4" />
      <body name="head">
        <geom type="cylinder" size="0.05 0.045" pos="0.285 0 0.01" />
        <geom size="0.047" pos="0.293 0 -0.06" rgba="0.12 0.12 0.14 1" />
      </body>

      <body name="FR_hip" pos="0.1934 -0.0465 0">
        <inertial mass="0.678" pos="-0.0054 -0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 3.01e-06 1.11e-06 1.42e-06" />
        <joint name="FR_hip_joint" class="abduction" />
        <geom class="hip" pos="0 -0.08 0" />
        <body name="FR_thigh" pos="0 -0.0955 0">
          <inertial mass="1.152" pos="-0.00374 0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 -8.72e-05 -0.000289 -0.000808" />
          <joint name="FR_thigh_joint" range="-1.5708 3.4907" />
          <geom name="FR_thigh" class="thigh" />
          <geom class="motor" />
          <geom class="fairing" />
          <body name="FR_calf" pos="0 0 -0.213">
            <inertial mass="0.241352" pos="0.006296 0.000622 -0.141417" diaginertia="0.00146 0.00149 0.000053" />
            <joint name="FR_calf_joint" class="knee" />
            <geom name="FR_shin" class="ankle" />
            <geom class="shin" />
            <geom name="FR_foot" class="foot" />
          </body>
        </body>
      </body>

      <body name="FL_hip" pos="0.1934 0.0465 0">
        <inertial mass="0.678" pos="-0.0054 0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 -3.01e-06 1.11e-06 -1.42e-06" />
        <joint name="FL_hip_joint" class="abduction" />
        <geom class="hip" pos="0 0.08 0" />
        <body name="FL_thigh" pos="0 0.0955 0">
          <inertial mass="1.152" pos="-0.00374 -0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 8.72e-05 -0.000289 0.000808" />
          <joint name="FL_thigh_joint" range="-1.5708 3.4907" />
          <geom name="FL_thigh" class="thigh" />
          <geom class="motor" />
          <geom class="fairing" />
          <body name="FL_calf" pos="0 0 -0.213">
            <inertial mass="0.241352" pos="0.006296 -0.000622 -0.141417" diaginertia="0.00146 0.00149 0.000053" />
            <joint name="FL_calf_joint" class="knee" />
            <geom name="FL_shin" class="ankle" />
            <geom class="shin" />
            <geom name="FL_foot" class="foot" />
          </body>
        </body>
      </body>

      <body name="RR_hip" pos="-0.1934 -0.0465 0">
        <inertial mass="0.678" pos="0.0054 -0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 -3.01e-06 -1.11e-06 1.42e-06" />
        <joint name="RR_hip_joint" class="abduction" />
        <geom class="hip" pos="0 -0.08 0" />
        <body name="RR_thigh" pos="0 -0.0955 0">
          <inertial mass="1.152" pos="-0.00374 0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 -8.72e-05 -0.000289 -0.000808" />
          <joint name="RR_thigh_joint" range="-0.5236 4.5379" />
          <geom name="RR_thigh" class="thigh" />
          <geom class="motor" />
          <geom class="fairing" />
          <body name="RR_calf" pos="0 0 -0.213">
            <inertial mass="0.241352" pos="0.006296 0.000622 -0.141417" diaginertia="0.00146 0.00149 0.000053" />
            <joint name="RR_calf_joint" class="knee" />
            <geom name="RR_shin" class="ankle" />
            <geom class="shin" />
            <geom name="RR_foot" class="foot" />
          </body>
        </body>
      </body>

      <body name="RL_hip" pos="-0.1934 0.0465 0">
        <inertial mass="0.678" pos="0.0054 0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 3.01e-06 -1.11e-06 -1.42e-06" />
        <joint name="RL_hip_joint" class="abduction" />
        <geom class="hip" pos="0 0.08 0" />
        <body name="RL_thigh" pos="0 0.0955 0">
          <inertial mass="1.152" pos="-0.00374 -0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 8.72e-05 -0.000289 0.000808" />
          <joint name="RL_thigh_joint" range="-0.5236 4.5379" />
          <geom name="RL_thigh" class="thigh" />
          <geom class="motor" />
          <geom class="fairing" />
          <body name="RL_calf" pos="0 0 -0.213">
            <inertial mass="0.241352" pos="0.006296 -0.000622 -0.141417" diaginertia="0.00146 0.00149 0.000053" />
            <joint name="RL_calf_joint" class="knee" />
            <geom name="RL_shin" class="ankle" />
            <geom class="shin" />
            <geom name="RL_foot" class="foot" />
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
