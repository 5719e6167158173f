using System;
using System.Collections.Generic;
using UnityEngine;

namespace Tickwire.Unity
{
    /// <summary>Says which prefab stands for each kind.</summary>
    [CreateAssetMenu(menuName = "Tickwire/Prefab Registry")]
    public sealed class PrefabRegistry : ScriptableObject
    {
        public List<Entry> entries = new();

        public Entry? Find(string kind)
        {
            foreach (var entry in entries)
            {
                if (entry.kind == kind) return entry;
            }
            return null;
        }

        [Serializable]
        public sealed class Entry
        {
            [Tooltip("The Rust struct's name.")]
            public string kind = "";

            [Tooltip("Leave it empty for a kind that needs no object.")]
            public TickwireIdentity? prefab;
        }
    }
}
