#nullable enable
using System;

namespace Tickwire.Games.Brawl
{
    /// <summary>
    /// The client's copy of <c>walk</c> in the arcade's <c>brawl/walking.rs</c>, for the classic room's open field.
    /// </summary>
    public static class Walking
    {
        private const float Arrived = 0.02f;
        /// <summary>Half of the field's side, less a fighter's radius.</summary>
        private const float Edge = 39.6f;

        public static void Step(Fighter fighter, Stride stride, Rules rules, float seconds)
        {
            if (fighter.Health == 0) return;
            float? look = stride.Look;
            if (stride.Goal is { } goal && (goal - fighter.At).Length > Arrived)
            {
                var way = goal - fighter.At;
                float reach = (look == null ? rules.Speed : rules.WarySpeed) * seconds;
                var to = way.Length <= reach ? goal : fighter.At + way / way.Length * reach;
                fighter.At = new Vec2(Math.Clamp(to.X, -Edge, Edge), Math.Clamp(to.Y, -Edge, Edge));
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
