// Compiled and never run: right uses of the generated types pass, and each wrong one is an error.
import { connect, type Entity, leaderboard, type Room, watchRooms } from "tickwire";
import { cave } from "./bindings/cave.ts";
import { type class_, type FixtureGame, fixture } from "./bindings/fixture.ts";
import { town } from "./bindings/town.ts";

const room: Room<FixtureGame> = await connect().join(fixture, { name: "Ann", team: 0 });
const hero: Entity<FixtureGame, "Hero"> = room.all("Hero")[0];
const [kite] = room.mine("Kite");

room.send({ type: "Count", value: hero.at.x + hero.net.latest.health + (hero.secret ?? 0) });
room.onCall("Said", ({ text }) => text.length);
room.onChange("Hero", "health", (value, old, entity) => value - old + entity.at.y);
room.onState("counted", (counted) => counted.length);
room.onAdd("class", (entity: class_) => entity.default);
room.sampleInput(() => ({ direction: { x: 1, y: 0 } }));
room.predict("Hero", (body, input, seconds) => {
  body.at.x += input.direction.x * seconds;
});
room.play(kite, "flight", "Dive");
room.write(kite, { transform: kite.transform });
room.sendTo(kite, { strength: room.animationTime(hero.pose) });
const views = room.bind({
  Hero: ({ name }) => ({ name, update: (seconds) => seconds * 2 }),
  Kite: () => ({ height: 1 }),
  Door: null,
});
views.get(hero)?.name.trim();
views.get(kite)?.height.toFixed();
(await connect().join({ name: "untyped" })).all("Anything")[0].field;

// @ts-expect-error: the options are required
connect().join(fixture);
// @ts-expect-error: and so is each that cannot be null
connect().join(fixture, { team: 0 });
// @ts-expect-error: there is no such kind
room.all("Villain");
// @ts-expect-error: the variant lacks its field
room.send({ type: "Say" });
// @ts-expect-error: an owner-only field may be absent
hero.secret.toFixed();
// @ts-expect-error: assigning sends nothing
hero.health = 1;
// @ts-expect-error: that state is another animator's
room.play(kite, "flight", "Wave");
// @ts-expect-error: that field is another variant's
room.onCall("Boom", ({ text }) => text);

const client = connect(undefined, { guest: "tab" });
client.onRoom(cave, (room) => room.send({ find: `${room.state.depth + room.profile.gold}` }));
client.onRoom(town, (room) => room.onProfile(({ finds }, old) => finds.length - (old?.gold ?? 0)), {
  options: { name: "Ann" },
});
await client.enter(town, { name: "Ann" });
watchRooms(client, town, (rooms) => rooms[0].players);
(await leaderboard(client, "haul", { around: room.user })).entries[0].score.toFixed();

// @ts-expect-error: that command is another game's
client.onRoom(town, (room) => room.send({ find: "gem" }));
// @ts-expect-error: a server-only field is not sent
client.onRoom(cave, (room) => room.profile.secret);
// @ts-expect-error: this game sends no profile
room.profile.gold;
