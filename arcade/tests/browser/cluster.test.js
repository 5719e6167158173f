import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { hears, say, startServer, until, useArcade } from "./harness.js";

const arcade = useArcade();

/** Starts a Redis for one test. Gives a function that starts a node, which others redirect to if it is public. */
async function startCluster(context) {
  const folder = mkdtempSync(join(tmpdir(), "tickwire-redis-"));
  const socket = join(folder, "redis.sock");
  const redis = spawn("redis-server", ["--port", "0", "--unixsocket", socket, "--save", ""], { cwd: folder });
  const nodes = [];
  context.after(async () => {
    await Promise.all(nodes.map((node) => node.close()));
    if (redis.kill()) await once(redis, "exit");
    rmSync(folder, { recursive: true, force: true });
  });
  for await (const line of createInterface(redis.stdout)) if (/ready to accept/i.test(line)) break;

  return async (isPublic) => {
    const options = ["--redis", `redis+unix://${socket}`];
    const node = await startServer(options);
    nodes.push(node);
    if (isPublic) {
      // Its port is known only once it has started.
      options.push("--public-url", node.url);
      await node.stop();
      await node.start();
    }
    return node;
  };
}

const sees = (page, name, x) =>
  until(page, ([name, x]) => room.all("Ball").find((ball) => ball.name === name)?.at.x === x, [name, x]);

for (const [way, isPublic] of [
  ["relayed", false],
  ["redirected", true],
]) {
  test(`${way} pages on different nodes see each other and chat, before and after their room moves`, async (context) => {
    const startNode = await startCluster(context);
    const owner = await startNode(isPublic);
    await (await arcade.play("balls", { name: "Cy", server: owner })).close();
    const ann = await arcade.play("balls", { name: "Ann", server: await startNode(isPublic) });
    const bob = await arcade.play("balls", { name: "Bob", server: await startNode(isPublic) });

    await ann.keyboard.press("ArrowRight");
    await sees(bob, "Ann", 775);
    await say(bob, "hello from over here");
    await hears(ann, "hello from over here");

    const ball = await until(ann, () => room.avatar("Ball")?.net.id);
    await owner.stop();
    await say(bob, "still there?");
    await hears(ann, "still there?");
    await ann.keyboard.press("ArrowLeft");
    await sees(bob, "Ann", 25);
    assert.equal(await until(ann, () => room.avatar("Ball")?.net.id), ball);
  });
}
