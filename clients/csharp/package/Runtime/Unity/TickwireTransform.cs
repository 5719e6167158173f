using System.Collections.Generic;
using UnityEngine;

namespace Tickwire.Unity
{
    /// <summary>
    /// Moves the object with its entity, smoothed or predicted, and with whatever that rides on. Where the fields are
    /// <c>owner_writes</c> and this client has authority, moving the object writes them, and the server's corrections move it back.
    /// </summary>
    [DefaultExecutionOrder(-900)]
    public sealed class TickwireTransform : TickwireBehaviour
    {
        /// <summary>Those whose positions this client writes, and those that are drawn on a parent.</summary>
        private static readonly HashSet<TickwireTransform> Writers = new(), Riders = new();

        [Tooltip("A vector, a Transform2 or a Transform3. Empty means the field marked #[net(position)].")]
        public string position = "";

        [Tooltip("An angle or a rotation. Empty means the transform's own, if it has one.")]
        public string rotation = "";

        [Tooltip("On the ground, a Vec2 is x and z, and an angle turns about y. Otherwise they are x and y, and about z.")]
        public bool onGround = true;

        [Tooltip("On the ground, an angle turns x towards z. Set it where a Transform2 carries or rides on others.")]
        public bool anticlockwise;

        private FieldPath? _position, _rotation;
        private Entity? _entity, _parent;
        /// <summary>Whether each field is, or is part of, the position of a kind that can ride.</summary>
        private bool _positionRides, _rotationRides;
        /// <summary>What that position was relative to when the object was last placed. Null if it could not be.</summary>
        private Placement? _base;
        private bool _isWriter, _isRider;

        private float DegreesPerRadian => onGround && anticlockwise ? -Mathf.Rad2Deg : Mathf.Rad2Deg;

        protected override void Bind(Entity entity)
        {
            var whole = position == "" ? entity.Net.FindPosition() : Find(entity, position);
            _position = whole?.Find("at") ?? whole;
            _rotation = Find(entity, rotation) ?? whole?.Find("rotation") ?? whole?.Find("angle");
            _entity = entity;
            _positionRides = entity.Net.CanRide && _position is { IsPosition: true };
            _rotationRides = _positionRides && _rotation is { IsPosition: true };
            Show(entity);
        }

        protected override void Follow(Entity entity)
        {
            Write();
            Show(entity);
            Enlist(Writers, ref _isWriter, entity.Net.Mine && _position is { OwnerWrites: true });
            Enlist(Riders, ref _isRider, _parent != null);
        }

        /// <summary>A script may have moved a rider's parent since <see cref="Follow"/>.</summary>
        internal static void MoveRidersWithWriters()
        {
            if (Riders.Count == 0 || Writers.Count == 0) return;
            foreach (var writer in Writers) writer.Write();
            foreach (var rider in Riders)
            {
                if (rider._entity is { Net: { Alive: true } } entity) rider.Show(entity);
            }
        }

        private void OnDisable()
        {
            Enlist(Writers, ref _isWriter, false);
            Enlist(Riders, ref _isRider, false);
        }

        private void Enlist(HashSet<TickwireTransform> set, ref bool isListed, bool belongs)
        {
            if (isListed != belongs) _ = belongs ? set.Add(this) : set.Remove(this);
            isListed = belongs;
        }

        private void Write()
        {
            if (!transform.hasChanged || _entity is not { Net: { Mine: true } }) return;
            transform.hasChanged = false;
            var (at, turn) = (transform.position, transform.rotation);
            var ground = new Vec2(at.x, onGround ? at.z : at.y);
            float angle = (onGround ? turn.eulerAngles.y : turn.eulerAngles.z) / DegreesPerRadian;
            if (_positionRides)
            {
                // A move made on one parent says nothing of where it is on the next.
                if (_base is not { } parent || _entity.Net.Parent != _parent) return;
                var moved = _position!.Dimensions == 3 ? new Placement(at, turn) : Placement.OnGround(ground, angle);
                var local = moved.RelativeTo(parent);
                (at, ground) = (local.At, local.Ground);
                if (_rotationRides) (turn, angle) = (local.Rotation, local.Angle);
            }
            if (_position is { OwnerWrites: true, Dimensions: 3 }) _position.Set(stackalloc double[] { at.x, at.y, at.z });
            if (_position is { OwnerWrites: true, Dimensions: 2 }) _position.Set(stackalloc double[] { ground.X, ground.Y });
            if (_rotation is { OwnerWrites: true, Dimensions: 4 })
            {
                _rotation.Set(stackalloc double[] { turn.x, turn.y, turn.z, turn.w });
            }
            if (_rotation is { OwnerWrites: true, Dimensions: 1 }) _rotation.Set(stackalloc double[] { angle });
        }

        private void Show(Entity entity)
        {
            if (_positionRides)
            {
                (_parent, _base) = (entity.Net.Parent, null);
                if (entity.Net.WorldPosition is { } world && entity.Net.LocalPosition is { } local)
                {
                    _base = world.Compose(Placement.Identity.RelativeTo(local));
                    if (_position!.Dimensions == 3) transform.position = world.At;
                    else Place(world.Ground);
                    if (_rotationRides && _rotation!.Dimensions == 4) transform.rotation = world.Rotation;
                    else if (_rotationRides) Turn(world.Angle);
                }
            }
            else if (_position is { Dimensions: 2 or 3 } at)
            {
                if (at.Dimensions == 3) transform.position = new Vector3((float)at[0], (float)at[1], (float)at[2]);
                else Place(new Vec2((float)at[0], (float)at[1]));
            }
            if (!_rotationRides && _rotation is { Dimensions: 4 } turn)
            {
                transform.rotation = new Quat((float)turn[0], (float)turn[1], (float)turn[2], (float)turn[3]).Normalized();
            }
            if (!_rotationRides && _rotation is { Dimensions: 1 } angle) Turn((float)angle[0]);
            transform.hasChanged = false;
        }

        private void Place(Vec2 at)
        {
            var old = transform.position;
            transform.position = onGround ? new Vector3(at.X, old.y, at.Y) : new Vector3(at.X, at.Y, old.z);
        }

        private void Turn(float angle) =>
            transform.rotation = Quaternion.AngleAxis(angle * DegreesPerRadian, onGround ? Vector3.up : Vector3.forward);
    }
}
