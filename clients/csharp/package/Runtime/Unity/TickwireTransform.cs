using UnityEngine;

namespace Tickwire.Unity
{
    /// <summary>
    /// Moves the object with its entity, smoothed or predicted. Where the fields are <c>owner_writes</c> and this client has
    /// authority, moving the object writes them, and the server's corrections move it back.
    /// </summary>
    [DefaultExecutionOrder(-900)]
    public sealed class TickwireTransform : TickwireBehaviour
    {
        [Tooltip("A vector, a Transform2 or a Transform3. Empty means the field marked #[net(position)].")]
        public string position = "";

        [Tooltip("An angle or a rotation. Empty means the transform's own, if it has one.")]
        public string rotation = "";

        [Tooltip("On the ground, a Vec2 is x and z, and an angle turns about y. Otherwise they are x and y, and about z.")]
        public bool onGround = true;

        private FieldPath? _position, _rotation;

        protected override void Bind(Entity entity)
        {
            var whole = position == "" ? entity.Net.FindPosition() : Find(entity, position);
            _position = whole?.Find("at") ?? whole;
            _rotation = Find(entity, rotation) ?? whole?.Find("rotation") ?? whole?.Find("angle");
            Show();
        }

        protected override void Follow(Entity entity)
        {
            if (transform.hasChanged && entity.Net.Mine) Write();
            Show();
        }

        private void Write()
        {
            var (at, turn) = (transform.position, transform.rotation);
            if (_position is { OwnerWrites: true, Dimensions: 3 }) _position.Set(stackalloc double[] { at.x, at.y, at.z });
            if (_position is { OwnerWrites: true, Dimensions: 2 })
            {
                _position.Set(stackalloc double[] { at.x, onGround ? at.z : at.y });
            }
            if (_rotation is { OwnerWrites: true, Dimensions: 4 })
            {
                _rotation.Set(stackalloc double[] { turn.x, turn.y, turn.z, turn.w });
            }
            if (_rotation is { OwnerWrites: true, Dimensions: 1 })
            {
                _rotation.Set(stackalloc double[] { (onGround ? turn.eulerAngles.y : turn.eulerAngles.z) * Mathf.Deg2Rad });
            }
        }

        private void Show()
        {
            if (_position is { Dimensions: 2 or 3 } at)
            {
                var (x, y, old) = ((float)at[0], (float)at[1], transform.position);
                transform.position = at.Dimensions == 3
                    ? new Vector3(x, y, (float)at[2])
                    : onGround ? new Vector3(x, old.y, y) : new Vector3(x, y, old.z);
            }
            if (_rotation is { Dimensions: 4 } turn)
            {
                transform.rotation = new Quat((float)turn[0], (float)turn[1], (float)turn[2], (float)turn[3]).Normalized();
            }
            if (_rotation is { Dimensions: 1 } angle)
            {
                transform.rotation = Quaternion.AngleAxis(
                    (float)angle[0] * Mathf.Rad2Deg,
                    onGround ? Vector3.up : Vector3.forward);
            }
            transform.hasChanged = false;
        }
    }
}
