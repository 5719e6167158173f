// Loaded only by a page whose address names a recording. It stands between the client and its clock and network, so
// that the page runs as it would in a room, at the speed that the server is playing.
import type { Host, Link, Transport } from "../transport.ts";
import { ReplayBar, type Report, type Wish } from "./replay-bar.ts";

/** What a wish and a report start with. */
const WISH = [0, 0, 0];
const REPORT = 9;

/** What takes the place of a join's own. */
export interface Replay {
  room: string;
  reservation: string;
  options: { replay: Wish };
  host: Host;
  transport: Transport;
}

let bar: ReplayBar | undefined;

export function openReplay(real: Host, network: Transport): Replay {
  const asked = new URLSearchParams(location.hash.slice(1));
  const number = (name: string): number | undefined =>
    /^\d{1,9}$/.test(asked.get(name) ?? "") ? Number(asked.get(name)) : undefined;
  // Each hello says where the viewer is, so that a new connection goes on from there.
  const options = { replay: { tick: number("tick"), player: number("player") } as Wish };
  let [rate, base, since] = [1, 0, real.now()];
  const host: Host = {
    now: () => base + (real.now() - since) * rate,
    after: (ms, run) => real.after(ms, run),
    nextFrame: (run) => real.nextFrame(run),
  };
  const setRate = (next: number): void => {
    [base, since, rate] = [host.now(), real.now(), next];
  };

  const transport: Transport = (url, events) => {
    const send = (wish: Wish): void =>
      link.send(new Uint8Array([...WISH, ...new TextEncoder().encode(JSON.stringify(wish))]));
    const link: Link = network(url, {
      open: events.open,
      message(message) {
        if (message[0] !== 0 || message[1] !== REPORT) return events.message(message);
        const report: Report = JSON.parse(new TextDecoder().decode(message.subarray(2)));
        setRate(report.rate);
        options.replay = {
          position: report.position,
          player: report.player ?? undefined,
          speed: report.speed,
        };
        bar ??= new ReplayBar();
        bar.show(report, send);
      },
      close: events.close,
    });
    return {
      send: (message) => link.send(message),
      close() {
        // The client's patience with a new connection is measured on this clock.
        setRate(1);
        bar?.hide();
        link.close();
      },
    };
  };
  return {
    room: `~replay-${asked.get("replay")}`,
    reservation: asked.get("pass") ?? "",
    options,
    host,
    transport,
  };
}
