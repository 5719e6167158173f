using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>
    /// Draws riders on their parents. A rider's position field is relative to its parent, so its place in the world is worked out
    /// when it is asked for, from both as they are drawn. The field stands still for the frame in which the parent changes. Over
    /// that frame the rider is taken to where it arrives, still on the old parent. What then differs, as one end may be predicted
    /// and the other not, fades as a correction does.
    /// </summary>
    internal sealed class Attachment
    {
        private const int MaxAncestors = 8;
        /// <summary>What a change of parent adds to the count of teleports, whose remainder tells of real ones.</summary>
        private const int TeleportsPerChange = 16;
        /// <summary>A fade ends when this much of it is left, so that the rider is then exactly in its place.</summary>
        private const float Faded = 1e-3f;

        private readonly World _world;
        private readonly Dictionary<NetState, Ride> _rides = new();
        private readonly List<NetState> _gone = new();
        private long _drawings;

        public Attachment(World world) => _world = world;

        private double RenderTick => _world.Interpolation!.RenderTick;

        /// <summary>The position field among these cells of an entity.</summary>
        public static Placement? Local(NetState net, Value[] cells)
        {
            if (net.Type.Position is not { } field) return null;
            int at = field.ValueStart;
            return field.Type.Width switch
            {
                2 => Placement.OnGround(Cells.LoadVec2(cells, at), 0),
                3 when field.Type.Find("angle") != null => Placement.OnGround(Cells.LoadVec2(cells, at), cells[at + 2].Float),
                3 => new Placement(Cells.LoadVec3(cells, at), Quat.Identity),
                7 => new Placement(Cells.LoadVec3(cells, at), Cells.LoadQuat(cells, at + 3)),
                _ => null,
            };
        }

        /// <summary>For an entity that has come into view, and so has no past.</summary>
        public void Forget(NetState net) => _rides.Remove(net);

        /// <summary>
        /// Takes in what a frame says of an entity that can ride. Returns whether it is to be drawn on another parent at once.
        /// </summary>
        public bool Note(NetState net, long tick)
        {
            var mount = LatestMount(net);
            if (!_rides.TryGetValue(net, out var ride)) _rides[net] = ride = new Ride { Past = mount, Shown = mount };
            var old = ride.MountAt(double.MaxValue);
            if (old.Parent == mount.Parent && old.Teleports == mount.Teleports) return false;
            var (own, parent) = (LatestPose(net.Id, MaxAncestors + 1), LatestPose(old.Parent, MaxAncestors + 1));
            ride.Coming.Add((tick, mount, parent is { } from && !old.JumpsTo(mount) ? own?.RelativeTo(from) : null));
            return IsSteered(net);
        }

        /// <summary>Moves riders to the parents that they are drawn on. It must follow prediction and interpolation.</summary>
        public void Draw(double seconds)
        {
            if (_rides.Count == 0) return;
            _drawings++;
            float fade = (float)OwnerFade.Fade(seconds);
            foreach (var pair in _rides)
            {
                if (pair.Key.Alive) Draw(pair.Key, fade, MaxAncestors);
                else _gone.Add(pair.Key);
            }
            foreach (var net in _gone) _rides.Remove(net);
            _gone.Clear();
        }

        public NetId ParentOf(NetState net) => (_rides.TryGetValue(net, out var ride) ? ride.Shown : LatestMount(net)).Parent;

        public Placement? PoseOf(NetState net, int ancestors = MaxAncestors)
        {
            var (parent, local) = (Pose(ParentOf(net), ancestors), Local(net, net.Shown));
            if (_rides.TryGetValue(net, out var ride) && local is { } field)
            {
                parent ??= ride.Base;
                // Between a change and the next drawing, its field is relative to something else.
                local = MountOf(net, ride).Parent == ride.Shown.Parent ? ride.WithFade(Unfaded(net, ride, field)) : ride.Local;
            }
            return local is { } found ? parent?.Compose(found) : null;
        }

        /// <summary>Whether this client predicts or writes its position, which is then drawn in the present.</summary>
        private static bool IsSteered(NetState net) => net.Type.Position?.Has(net.Controlled) == true;

        private static Mount LatestMount(NetState net)
        {
            int at = net.Type.Parent?.ValueStart ?? -1;
            var parent = at >= 0 && net.Latest[at].Bits != 0 ? (NetId)net.Latest[at + 1].Bits : NetId.None;
            return new Mount { Parent = parent, Teleports = net.Header.Teleports };
        }

        private void Draw(NetState? net, float fade, int ancestors)
        {
            if (net == null || !_rides.TryGetValue(net, out var ride) || ride.Drawing == _drawings) return;
            ride.Drawing = _drawings;
            for (; ride.Coming.Count > 0 && ride.Coming[0].Tick <= RenderTick; ride.Coming.RemoveAt(0))
            {
                ride.Past = ride.Coming[0].Mount;
            }
            var (old, now) = (ride.Shown, MountOf(net, ride));
            if (ancestors > 0)
            {
                Draw(_world.Get(old.Parent)?.Net, fade, ancestors - 1);
                Draw(_world.Get(now.Parent)?.Net, fade, ancestors - 1);
            }
            bool stays = old.Parent == now.Parent, changesHands = ride.WasSteered != IsSteered(net);
            var to = Pose(now.Parent, MaxAncestors);
            var from = (stays ? to : Pose(old.Parent, MaxAncestors)) ?? ride.Base;
            if (Local(net, net.Shown) is not { } field) return;
            var local = Unfaded(net, ride, field);
            (ride.Shown, ride.Base, ride.WasSteered) = (now, stays ? from : to, IsSteered(net));
            if (old.JumpsTo(now))
            {
                ride.Left = 0;
            }
            else if (!stays || changesHands)
            {
                ride.Left = 0;
                if (from is { } before && ride.Base is { } after && ride.Local is { } last)
                {
                    (ride.Offset, ride.Left) = (before.Compose(last).RelativeTo(after).Minus(local), 1);
                }
            }
            ride.Left *= fade;
            if (ride.Left < Faded || !ride.Offset.IsFinite) (ride.Offset, ride.Left) = (Placement.Identity, 0);
            ride.Local = ride.WithFade(local);
        }

        /// <summary>The mount that goes with the position field as it is drawn.</summary>
        private Mount MountOf(NetState net, Ride ride) => ride.MountAt(IsSteered(net) ? double.MaxValue : RenderTick);

        private Placement Unfaded(NetState net, Ride ride, Placement local)
        {
            if (ride.Coming.Count == 0 || IsSteered(net) || ride.Coming[0].Arrival is not { } arrival) return local;
            double share = RenderTick + 1 - ride.Coming[0].Tick;
            return share > 0 ? local.Lerp(arrival, (float)share) : local;
        }

        /// <summary>
        /// With no entity, it is the world's own pose. At most <paramref name="depth"/> entities are followed: those that are
        /// drawn at different times can form a cycle.
        /// </summary>
        private Placement? Pose(NetId id, int depth)
        {
            if (id == NetId.None) return Placement.Identity;
            return depth > 0 && _world.Get(id) is { } entity ? PoseOf(entity.Net, depth - 1) : null;
        }

        /// <summary>As <see cref="Pose"/>, with the values of the last frame.</summary>
        private Placement? LatestPose(NetId id, int depth)
        {
            if (id == NetId.None) return Placement.Identity;
            if (depth == 0 || _world.Get(id)?.Net is not { } net || Local(net, net.Latest) is not { } local) return null;
            return LatestPose(LatestMount(net).Parent, depth - 1)?.Compose(local);
        }

        /// <summary>What a position is relative to, and the count of teleports that goes with it.</summary>
        private struct Mount
        {
            public NetId Parent;
            public int Teleports;

            public readonly bool JumpsTo(Mount next) => (Teleports - next.Teleports) % TeleportsPerChange != 0;
        }

        /// <summary>One entity of a kind that can ride.</summary>
        private sealed class Ride
        {
            /// <summary>
            /// The changes that render time had yet to reach at the last drawing. Each has where it arrives, relative to the
            /// parent that it had before.
            /// </summary>
            public readonly List<(long Tick, Mount Mount, Placement? Arrival)> Coming = new();
            /// <summary>Its mount before those, and at the last drawing.</summary>
            public Mount Past, Shown;
            /// <summary>At the last drawing, its parent's pose and its own relative to that.</summary>
            public Placement? Base, Local;
            public bool WasSteered;
            public long Drawing;
            public Placement Offset = Placement.Identity;
            /// <summary>How much of the offset is left.</summary>
            public float Left;

            public Mount MountAt(double tick)
            {
                int count = Coming.Count;
                while (count > 0 && Coming[count - 1].Tick > tick) count--;
                return count > 0 ? Coming[count - 1].Mount : Past;
            }

            public Placement WithFade(Placement local) => local.Plus(Placement.Identity.Lerp(Offset, Left));
        }
    }
}
