using System;

namespace Tickwire
{
    /// <summary>A place and a rotation in space. A 2D point lies on the ground, so its y is the z of space.</summary>
    public readonly struct Placement
    {
        public readonly Vec3 At;
        public readonly Quat Rotation;

        public Placement(Vec3 at, Quat rotation) => (At, Rotation) = (at, rotation);

        public static Placement Identity => new(default, Quat.Identity);

        /// <summary>Its place as a <c>Vec2</c> or a <c>Transform2</c> has it.</summary>
        public Vec2 Ground => new(At.X, At.Z);

        /// <summary>Its rotation as a <c>Transform2</c> has it, in radians from x towards y.</summary>
        public float Angle
        {
            get
            {
                var ahead = Rotate(Rotation, new Vec3(1, 0, 0));
                return MathF.Atan2(ahead.Z, ahead.X);
            }
        }

        internal bool IsFinite => float.IsFinite(At.X + At.Y + At.Z + Rotation.X + Rotation.Y + Rotation.Z + Rotation.W);

        /// <summary>The inverse of <see cref="Ground"/> and <see cref="Angle"/>.</summary>
        public static Placement OnGround(Vec2 at, float angle) =>
            new(new Vec3(at.X, 0, at.Y), new Quat(0, -MathF.Sin(angle / 2), 0, MathF.Cos(angle / 2)));

        /// <summary>Takes <paramref name="local"/>, which is relative to this, into the space that this is in.</summary>
        public Placement Compose(Placement local) => new(At + Rotate(Rotation, local.At), Multiply(Rotation, local.Rotation));

        /// <summary>The inverse of <see cref="Compose"/>.</summary>
        public Placement RelativeTo(Placement parent)
        {
            var back = Conjugate(parent.Rotation);
            return new Placement(Rotate(back, At - parent.At), Multiply(back, Rotation));
        }

        /// <summary>Goes in a straight line, and turns the short way round.</summary>
        internal Placement Lerp(Placement to, float share)
        {
            var (a, b) = (Rotation, to.Rotation);
            var (s, t) = (1 - share, a.X * b.X + a.Y * b.Y + a.Z * b.Z + a.W * b.W < 0 ? -share : share);
            var turn = new Quat(a.X * s + b.X * t, a.Y * s + b.Y * t, a.Z * s + b.Z * t, a.W * s + b.W * t);
            return new Placement(At + (to.At - At) * share, turn.Normalized());
        }

        /// <summary>Moves and turns it on the spot.</summary>
        internal Placement Plus(Placement offset) => new(At + offset.At, Multiply(offset.Rotation, Rotation));

        /// <summary>The offset that takes <paramref name="other"/> here.</summary>
        internal Placement Minus(Placement other) => new(At - other.At, Multiply(Rotation, Conjugate(other.Rotation)));

        private static Quat Conjugate(Quat turn) => new(-turn.X, -turn.Y, -turn.Z, turn.W);

        private static Quat Multiply(Quat a, Quat b) => new(
            a.W * b.X + a.X * b.W + a.Y * b.Z - a.Z * b.Y,
            a.W * b.Y - a.X * b.Z + a.Y * b.W + a.Z * b.X,
            a.W * b.Z + a.X * b.Y - a.Y * b.X + a.Z * b.W,
            a.W * b.W - a.X * b.X - a.Y * b.Y - a.Z * b.Z);

        private static Vec3 Rotate(Quat turn, Vec3 point)
        {
            var turned = Multiply(Multiply(turn, new Quat(point.X, point.Y, point.Z, 0)), Conjugate(turn));
            return new Vec3(turned.X, turned.Y, turned.Z);
        }
    }
}
