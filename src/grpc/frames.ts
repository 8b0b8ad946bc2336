const PREFACE_BYTES = 24;
const HEADER_BYTES = 9;
const [DATA, HEADERS, RST_STREAM] = [0, 1, 3];
const END_STREAM = 1;

/** A few milliseconds of work, even if each frame starts a call. */
const FRAMES_PER_PIECE = 32;
/** What an open call costs by itself. */
export const CALL_BYTES = 8192;

/** Follows the frames that an HTTP/2 client sends (RFC 9113, 4.1), by their headers alone. */
export class Frames {
  /**
   * The cost of requests that the client has neither finished nor cancelled. grpc-js holds them
   * unseen, even after it has answered.
   */
  unfinishedBytes = 0;
  private readonly unfinished = new Map<number, number>();
  private readonly header = Buffer.alloc(HEADER_BYTES);
  private headerBytes = 0;
  private bytesToSkip = PREFACE_BYTES;

  /** Takes in a few frames from the connection's next bytes, and gives how many bytes that was. */
  take(bytes: Buffer): number {
    let at = this.bytesToSkip;
    for (let frames = 0; at < bytes.length && frames < FRAMES_PER_PIECE; frames++) {
      const copied = bytes.copy(this.header, this.headerBytes, at);
      at += copied;
      this.headerBytes = (this.headerBytes + copied) % HEADER_BYTES;
      if (this.headerBytes === 0) at += this.readHeader();
    }
    this.bytesToSkip = Math.max(at - bytes.length, 0);
    return at - this.bytesToSkip;
  }

  /** Gives the length of the frame's payload. */
  private readHeader(): number {
    const { header, unfinished } = this;
    const [length, type, flags] = [header.readUIntBE(0, 3), header[3], header.readUInt8(4)];
    const stream = header.readUInt32BE(5) & 0x7fff_ffff;
    const held = unfinished.get(stream);
    const carriesRequest = type === HEADERS || (type === DATA && held !== undefined);
    if (type === RST_STREAM || (carriesRequest && flags & END_STREAM)) {
      unfinished.delete(stream);
    } else if (carriesRequest) {
      unfinished.set(stream, (held ?? CALL_BYTES) + length);
    }
    this.unfinishedBytes += (unfinished.get(stream) ?? 0) - (held ?? 0);
    return length;
  }
}
