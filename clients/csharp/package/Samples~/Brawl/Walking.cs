#nullable enable
using System;

namespace Tickwire.Games.Brawl
{
    /// <summary>The ground: how far it reaches from the centre, and the blocks on it, as in the arcade's level files.</summary>
    public sealed class Level
    {
        /// <summary>The classic room's open field.</summary>
        public static readonly Level Classic = new(40);
        private const float BodyRadius = 0.4f;

        private readonly float _half;
        private readonly (Vec2 At, Vec2 Size)[] _blocks;

        public Level(float half, params (Vec2 At, Vec2 Size)[] blocks) => (_half, _blocks) = (half, blocks);

        /// <summary>Where a fighter that wants to be at a point ends up.</summary>
        public Vec2 Settle(Vec2 point)
        {
            foreach (var (at, size) in _blocks)
            {
                var overhang = point - at - Within(point - at, size / 2);
                if (overhang.Length is > 0 and < BodyRadius) point += overhang * (BodyRadius / overhang.Length - 1);
            }
            return Within(point, new Vec2(_half - BodyRadius, _half - BodyRadius));
        }

        private static Vec2 Within(Vec2 point, Vec2 reach) =>
            new(Math.Clamp(point.X, -reach.X, reach.X), Math.Clamp(point.Y, -reach.Y, reach.Y));
    }

    /// <summary>The client's copy of <c>walk</c> in the arcade's <c>brawl/walking.rs</c>.</summary>
    public static class Walking
    {
        private const float Arrived = 0.02f;

        public static void Step(Fighter fighter, Stride stride, Rules rules, Level level, float seconds)
        {
            if (fighter.Health == 0) return;
            float? look = stride.Look;
            if (stride.Goal is { } goal && (goal - fighter.At).Length > Arrived)
            {
                var way = goal - fighter.At;
                float reach = (look == null ? rules.Speed : rules.WarySpeed) * seconds;
                fighter.At = level.Settle(way.Length <= reach ? goal : fighter.At + way / way.Length * reach);
                look ??= Bearing(way);
            }
            if (look is not { } towards) return;
            float most = rules.TurnRate * seconds;
            fighter.Facing = Wrap(fighter.Facing + Math.Clamp(Wrap(towards - fighter.Facing), -most, most));
        }

        /// <summary>The facing that looks along a direction: 0 is along z, and it turns towards x.</summary>
        public static float Bearing(Vec2 direction) => MathF.Atan2(direction.X, direction.Y);

        public static float Wrap(float angle) => angle - 2 * MathF.PI * MathF.Floor(angle / (2 * MathF.PI) + 0.5f);
    }
}
