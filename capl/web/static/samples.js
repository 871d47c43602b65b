// On the audio thread: turns the microphone's sound into 16-bit samples, a tenth of a second at a time.
// Each is the mean of `factor` samples, which is rough, but serves to follow a reader and spares the connection.
class Samples extends AudioWorkletProcessor {
  pending = [];

  constructor({ processorOptions }) {
    super();
    this.factor = processorOptions.factor;
    this.port.onmessage = () => (this.isStopped = true);
  }

  process([[channel]]) {
    if (this.isStopped) return false;
    const { pending, factor } = this;
    pending.push(...(channel ?? []));
    if (pending.length < sampleRate / 10) return true;
    const taken = pending.splice(0, pending.length - (pending.length % factor));
    const mean = (at) => taken.slice(at * factor, (at + 1) * factor).reduce((sum, sample) => sum + sample) / factor;
    this.port.postMessage(Int16Array.from({ length: taken.length / factor }, (_, at) => 32767 * Math.max(-1, Math.min(1, mean(at)))));
    return true;
  }
}

registerProcessor("samples", Samples);
