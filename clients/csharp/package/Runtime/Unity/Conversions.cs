using UnityEngine;

namespace Tickwire
{
    public partial struct Vec2
    {
        public static implicit operator Vector2(Vec2 value) => new(value.X, value.Y);

        public static implicit operator Vec2(Vector2 value) => new(value.x, value.y);
    }

    public partial struct Vec3
    {
        public static implicit operator Vector3(Vec3 value) => new(value.X, value.Y, value.Z);

        public static implicit operator Vec3(Vector3 value) => new(value.x, value.y, value.z);
    }

    public partial struct Quat
    {
        public static implicit operator Quaternion(Quat value) => new(value.X, value.Y, value.Z, value.W);

        public static implicit operator Quat(Quaternion value) => new(value.x, value.y, value.z, value.w);
    }
}
