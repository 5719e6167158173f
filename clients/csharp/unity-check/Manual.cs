using Tickwire;
using Tickwire.Unity;

/// <summary>What the manual's examples take for granted. The test script makes each example a method of a class derived from this.</summary>
internal abstract class Manual
{
    protected TickwireManager manager = null!;
    protected Room<Entity, Unit, Controls, Unit, Unit, Unit, Unit, Unit> room = null!;

    protected abstract void Draw(Vec2 at);
    protected abstract bool Shoots(Ship ship, Controls controls);
    protected abstract Vec2 Velocity(Controls controls);

    internal struct Controls { }

    internal sealed class Ship : Entity
    {
        public Vec2 At { get; set; }
    }

    internal sealed class Bullet : Entity
    {
        public Vec2 At { get; set; }
        public Vec2 Velocity { get; set; }
    }
}
