# The paper's recipe for Celeb-reID-light. It needs a GPU. Give the data's folder with --root.
data: {dataset: celeb-reid-light}
weights: osnet_x1_0_imagenet
model: {width: x1_0, body_height_px: 384, body_width_px: 128, head_px: 64}
heads: {locator: densepose}
batch: {people: 5, pictures_each: 4, erasing: 0.5}
loss: {alpha: 0.5, mask_guidance: 0.2}  # The paper has no guidance: for its very loss, make that 0.
schedule: {epochs: 130, warm_up_share: 0.0769, learning_rate: 0.0006, weight_decay: 0.0005}
run: {workers: 1}  # Each worker adds a batch.
