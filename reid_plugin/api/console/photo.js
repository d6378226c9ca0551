// Takes a photo that is dropped or pasted anywhere, and makes it fit to send.

const SENT_TYPES = ["image/jpeg", "image/png", "image/webp", "image/bmp"];
const MAX_SENT_BYTES = 8 * 2 ** 20;
const MAX_SIDE_PX = 4096;
const JPEG_QUALITY = 0.95;

export function takePhotos(take) {
  const showTarget = (isOver) => document.body.classList.toggle("dropping", isOver);
  function receive(event, { files }) {
    showTarget(false);
    if (!files.length) return;
    event.preventDefault();
    take(files[0]);
  }
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    showTarget(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || showTarget(false));
  addEventListener("drop", (event) => receive(event, event.dataTransfer));
  addEventListener("paste", (event) => receive(event, event.clipboardData));
}

/** Gives the photo upright on a canvas, and the bytes to send. A phone's photo can be over the service's limits. */
export async function prepare(file) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read. Choose a JPEG, PNG or WebP file.`);
  });
  const scale = Math.min(MAX_SIDE_PX / Math.max(bitmap.width, bitmap.height), 1);
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [bitmap.width, bitmap.height].map((px) => Math.max(Math.round(px * scale), 1));
  Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  const fits = scale === 1 && file.size <= MAX_SENT_BYTES && SENT_TYPES.includes(file.type);
  return { canvas, body: fits ? file : await jpegOf(canvas) };
}

export function cutOut(canvas, [x1, y1, x2, y2]) {
  const crop = new OffscreenCanvas(Math.ceil(x2 - x1), Math.ceil(y2 - y1));
  crop.getContext("2d").drawImage(canvas, -Math.floor(x1), -Math.floor(y1));
  return crop.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
}

const jpegOf = (canvas) => new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
