using UnityEngine;

namespace Tickwire.Unity
{
    /// <summary>A component that follows the entity of the <see cref="TickwireIdentity"/> on its object or above it.</summary>
    public abstract class TickwireBehaviour : MonoBehaviour
    {
        private TickwireIdentity? _identity;
        private Entity? _followed;

        protected TickwireIdentity Identity =>
            _identity != null ? _identity : _identity = GetComponentInParent<TickwireIdentity>();

        /// <summary>
        /// Runs before the first <see cref="Follow"/> of each entity. A scene object may stand for several in turn.
        /// </summary>
        protected abstract void Bind(Entity entity);

        /// <summary>Runs on each frame while there is an entity, after the manager has polled.</summary>
        protected abstract void Follow(Entity entity);

        /// <summary>Finds a field that the inspector names, and logs it if there is none. An empty name finds nothing.</summary>
        protected FieldPath? Find(Entity entity, string path)
        {
            var field = path == "" ? null : entity.Net.Find(path);
            if (field == null && path != "") Debug.LogError($"{entity.Net.Kind} has no field \"{path}\".", this);
            return field;
        }

        protected virtual void Update()
        {
            if (Identity == null || Identity.Entity is not { } entity) return;
            if (entity != _followed) Bind(_followed = entity);
            Follow(entity);
        }
    }
}
