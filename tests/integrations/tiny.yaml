# The smallest network that Ultralytics builds.
nc: 2
backbone:
  - [-1, 1, Conv, [16, 3, 32]]
head:
  - [[0], 1, Detect, [nc]]
