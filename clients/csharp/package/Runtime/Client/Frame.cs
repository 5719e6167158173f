using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>A call, the reply to a request, or the player's profile.</summary>
    internal struct Delivery
    {
        /// <summary>The number of the request that it answers, or null for a call.</summary>
        public long? Request;
        public NetId Entity;
        public bool IsProfile;
        /// <summary>Null if the value does not fit this build's type.</summary>
        public Value[]? Cells;
        public string? Error;
    }

    /// <summary>Which entity an input spawned.</summary>
    internal struct SpawnRecord
    {
        public long Input;
        /// <summary>How many of its kind that input had spawned before it.</summary>
        public long Ordinal;
        public NetId Entity;
        /// <summary>The room's ticks from the one that spawned it to the frame's.</summary>
        public long Age;

        public static SpawnRecord Read(ref Reader body) =>
            new() { Input = body.UInt(), Ordinal = body.UInt(), Entity = (NetId)body.UInt(), Age = body.UInt() };
    }

    /// <summary>
    /// Decodes a frame: ticks since the last one, the motion of each page, then records. What concerns entities goes to the
    /// pages; the rest is kept here until the next frame, to be acted on only if the whole frame was sound.
    /// </summary>
    internal sealed class Frame
    {
        private enum Record
        {
            Patch, State, Enter, Leave, Destroy, Watch, Unwatch, Reset, Complete,
            Scene, Call, Reply, Applied, Input, Pong, Extended,
        }

        /// <summary>The arguments of an extended record. All but a prompt have a length.</summary>
        private const long PromptRecord = 0, ProfileRecord = 1, SpawnedRecord = 2;

        public long Tick { get; private set; }
        public List<Delivery> Deliveries { get; } = new();
        public List<SpawnRecord> Spawns { get; } = new();
        public (long Number, string Name)? Scene { get; private set; }
        public bool Complete { get; private set; }
        public bool Prompt { get; private set; }
        public long? Applied { get; private set; }
        public long? Input { get; private set; }
        public (long Id, long HeldMilliseconds)? Pong { get; private set; }

        public void Read(Reader reader, long previousTick, Pages pages, Schema local, Messages messages)
        {
            Deliveries.Clear();
            Spawns.Clear();
            (Scene, Complete, Prompt, Applied, Input, Pong) = (null, false, false, null, null, null);
            Tick = previousTick + reader.UInt();
            if (Tick == previousTick || Tick >> 53 != 0) throw TickwireException.BadFrame("a frame's tick is out of range");
            pages.ReadMotion(ref reader, Tick);
            while (!reader.AtEnd)
            {
                long head = reader.UInt(), argument = head >> 4;
                switch ((Record)(head & 15))
                {
                    case Record.Patch: pages.ReadPatch(argument, ref reader); break;
                    case Record.State: pages.ReadState(argument, ref reader, Tick); break;
                    case Record.Enter: pages.Enter(argument, reader.UInt()); break;
                    case Record.Leave: pages.Leave(argument, ref reader, destroyed: false); break;
                    case Record.Destroy: pages.Leave(argument, ref reader, destroyed: true); break;
                    case Record.Watch: pages.Watch(argument, ref reader, Tick); break;
                    case Record.Unwatch: pages.Unwatch(argument); break;
                    case Record.Call: ReadCall(new Reader(reader.Take(argument)), messages.Call, local.Call); break;
                    case Record.Reply: ReadReply(new Reader(reader.Take(argument)), messages.Reply, local.Reply); break;
                    case Record.Applied: Applied = argument; break;
                    case Record.Input: Input = argument; break;
                    case Record.Pong: Pong = (argument, reader.UInt()); break;
                    case Record.Extended when argument == PromptRecord: Prompt = true; break;
                    case Record.Extended:
                        var body = new Reader(reader.Take(reader.UInt()));
                        if (argument == SpawnedRecord) Spawns.Add(SpawnRecord.Read(ref body));
                        if (argument != ProfileRecord) break;
                        Deliveries.Add(new Delivery { IsProfile = true, Cells = ReadValue(ref body, messages.Profile, local.Profile) });
                        break;
                    case Record.Reset:
                        pages.Reset();
                        Complete = false;
                        break;
                    case Record.Scene:
                        pages.Reset();
                        (Scene, Complete) = ((argument, reader.String()), false);
                        break;
                    case Record.Complete:
                        pages.Complete();
                        Complete = true;
                        break;
                }
            }
            pages.Sweep();
        }

        private void ReadCall(Reader body, Codec codec, DataType local)
        {
            Deliveries.Add(new Delivery { Entity = (NetId)body.UInt(), Cells = ReadValue(ref body, codec, local) });
        }

        private void ReadReply(Reader body, Codec codec, DataType local)
        {
            var reply = new Delivery { Request = body.UInt() };
            if (body.Bool()) reply.Cells = ReadValue(ref body, codec, local);
            else reply.Error = body.String();
            Deliveries.Add(reply);
        }

        private static Value[]? ReadValue(ref Reader body, Codec codec, DataType local)
        {
            var cells = new Value[local.Width];
            codec.Read(ref body, cells);
            return local.Tag == Tag.Unit || codec.Fits(cells) ? cells : null;
        }
    }
}
