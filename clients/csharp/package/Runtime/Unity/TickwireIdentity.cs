using System;
using UnityEngine;

namespace Tickwire.Unity
{
    /// <summary>Ties a game object to an entity: on a prefab in the registry, or on an object placed in a scene.</summary>
    [DisallowMultipleComponent]
    public sealed class TickwireIdentity : MonoBehaviour
    {
        [Tooltip("For an object in a scene: the name that the server gives to placed_as. Empty on a prefab.")]
        public string sceneId = "";

        /// <summary>Runs before the object is destroyed, or deactivated if it is a scene object.</summary>
        public event Action<RemoveReason>? Removed;

        /// <summary>
        /// On a spawned prefab, it is set from <c>Start</c> on. On a scene object, it is null while out of view.
        /// </summary>
        public Entity? Entity { get; private set; }

        public Room? Room { get; private set; }

        /// <summary>Whether this client has authority over the entity.</summary>
        public bool IsMine => Entity?.Net.Mine == true;

        public bool IsLocalPlayer => IsMine && Entity!.Net.Avatar;

        internal void Bind(Room room, Entity entity)
        {
            (Room, Entity) = (room, entity);
            gameObject.SetActive(true);
        }

        internal void Unbind(RemoveReason reason)
        {
            try
            {
                Removed?.Invoke(reason);
            }
            finally
            {
                Entity = null;
                if (sceneId == "") Destroy(gameObject);
                else gameObject.SetActive(false);
            }
        }
    }
}
