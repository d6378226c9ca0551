# A small IRANet that a CPU can train, from weights that already tell people apart.
weights: osnet_x0_25_msmt17
model:
  width: x0_25
  body_height_px: 192
  body_width_px: 96
  head_px: 48
  head_weight: 0.15  # For small heads and unchanged clothes. Where people change clothes, use 0.5.
heads: {locator: pose}
batch: {people: 8, pictures_each: 4, erasing: 0.25}
loss: {share_trunk: false}
schedule: {epochs: 16, warm_up_share: 0.05, learning_rate: 0.001, classifier_boost: 5}
run: {evaluate_every: 16}
