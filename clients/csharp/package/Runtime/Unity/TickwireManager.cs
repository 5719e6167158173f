using System;
using System.Collections.Generic;
using System.Threading.Tasks;
using UnityEngine;
using UnityEngine.Networking;
using UnityEngine.SceneManagement;

namespace Tickwire.Unity
{
    /// <summary>Polls one room, loads its scenes, and keeps a game object for each entity.</summary>
    [DefaultExecutionOrder(-1000)]
    [DisallowMultipleComponent]
    public sealed class TickwireManager : MonoBehaviour
    {
        public string url = "http://127.0.0.1:3000";

        [Tooltip("The room to join or create. Empty lets the server pick one.")]
        public string room = "";

        public PrefabRegistry? prefabs;

        [Tooltip("Load the Unity scene that has the name of the server's scene.")]
        public bool loadScenes = true;

        [Tooltip("Keep the guest's token in PlayerPrefs, so that the player is the same user on a later day.")]
        public bool keepGuest = true;

        private readonly Dictionary<Entity, TickwireIdentity> _objects = new();
        private readonly Dictionary<string, TickwireIdentity> _placed = new();
        private readonly HashSet<string> _reported = new();
        /// <summary>By game, what has a room follow transfers there.</summary>
        private readonly Dictionary<string, Action<Room>> _routes = new();
        private readonly Dictionary<string, string?> _guests = new();

        public Room? Room { get; private set; }

        private string GuestKey => $"tickwire guest {url}";

        /// <summary>A client for <see cref="url"/> that works on this platform, as for listing rooms.</summary>
        public Client CreateClient() => new(url)
        {
            Log = Debug.LogException,
            Fetch = Fetch,
            Guest = _guests.TryGetValue(GuestKey, out string? guest) ? guest : StoredGuest(),
            OnGuest = KeepGuest,
#if UNITY_WEBGL && !UNITY_EDITOR
            Transport = address => new WebGLTransport(address),
#endif
        };

        /// <summary>
        /// Leaves any room, and joins another: <c>manager.Join((client, how) => BrawlRoom.Join(client, options, how))</c>.
        /// </summary>
        public TRoom Join<TRoom>(Func<Client, JoinSettings, TRoom> join) where TRoom : Room
        {
            Room?.Dispose();
            return Adopt(join(CreateClient(), new JoinSettings { Room = room == "" ? null : room, LoadScene = LoadScene }));
        }

        /// <summary>
        /// Follows transfers to a game, from this room and each later one:
        /// <c>manager.OnTransfer(RaidRoom.Game, RaidRoom.Join, raid => ...)</c>.  Call it once for each game.
        /// </summary>
        public void OnTransfer<TRoom>(Game game, Func<Client, JoinSettings, TRoom> join, Action<TRoom> listener) where TRoom : Room
        {
            TRoom Follow(Client client, JoinSettings how)
            {
                how.LoadScene = LoadScene;
                return Adopt(join(client, how));
            }
            _routes.Add(game.Name, from => from.OnTransfer(game, Follow, listener));
            if (Room is { CloseReason: null }) _routes[game.Name](Room);
        }

        public TickwireIdentity? ObjectOf(Entity entity) => _objects.TryGetValue(entity, out var identity) ? identity : null;

        private void Awake()
        {
            // A client that stops polling is dropped, so losing focus must not stop it.
            Application.runInBackground = true;
            DontDestroyOnLoad(gameObject);
        }

        private void Update() => Room?.Poll();

        private void LateUpdate()
        {
            TickwireTransform.MoveRidersWithWriters();
            Room?.Flush();
        }

        private void OnDestroy() => Room?.Dispose();

        private TRoom Adopt<TRoom>(TRoom joined) where TRoom : Room
        {
            joined.OnAdd<Entity>(Spawn);
            joined.OnRemove<Entity>(Despawn);
            foreach (var route in _routes.Values) route(joined);
            Room = joined;
            return joined;
        }

        private string? StoredGuest() => keepGuest && PlayerPrefs.GetString(GuestKey) is { Length: > 0 } token ? token : null;

        private void KeepGuest(string? token)
        {
            _guests[GuestKey] = token;
            if (!keepGuest) return;
            PlayerPrefs.SetString(GuestKey, token ?? "");
            PlayerPrefs.Save();
        }

        private async Task LoadScene(string scene)
        {
            if (loadScenes && scene != "" && scene != SceneManager.GetActiveScene().name)
            {
                await Finished(
                    SceneManager.LoadSceneAsync(scene)
                        ?? throw new ArgumentException($"The scene \"{scene}\" is not in the build."));
            }
            _placed.Clear();
            foreach (var root in SceneManager.GetActiveScene().GetRootGameObjects())
            {
                foreach (var identity in root.GetComponentsInChildren<TickwireIdentity>(true))
                {
                    if (identity.sceneId == "") continue;
                    if (!_placed.TryAdd(identity.sceneId, identity))
                    {
                        Debug.LogError($"Two objects have the scene id \"{identity.sceneId}\".", identity);
                    }
                    if (identity.Entity == null) identity.gameObject.SetActive(false);
                }
            }
            // An entity that was carried over is not added again, so it takes up its object in this scene here.
            foreach (var entity in Room!.Entities)
            {
                if (ObjectOf(entity) == null && _placed.ContainsKey(entity.Net.Placed)) Spawn(entity);
            }
        }

        private void Spawn(Entity entity)
        {
            if (!_placed.TryGetValue(entity.Net.Placed, out var identity) || identity == null)
            {
                var entry = prefabs == null ? null : prefabs.Find(entity.Net.Kind);
                if (entry == null && _reported.Add(entity.Net.Kind))
                {
                    Debug.LogError($"The prefab registry has no entry for the kind {entity.Net.Kind}.", this);
                }
                if (entry == null || entry.prefab == null) return;
                identity = Instantiate(entry.prefab);
                // The server, and not a change of scene, says when it goes.
                DontDestroyOnLoad(identity.gameObject);
            }
            _objects[entity] = identity;
            identity.Bind(Room!, entity);
        }

        private void Despawn(Entity entity, RemoveReason reason)
        {
            // A scene object may have gone with its scene, or stand for a newer entity by now.
            if (_objects.Remove(entity, out var identity) && identity != null && identity.Entity == entity)
            {
                identity.Unbind(reason);
            }
        }

        private static async Task<string> Fetch(Uri address)
        {
            using var request = UnityWebRequest.Get(address);
            request.timeout = 10;
            await Finished(request.SendWebRequest());
            return request.error == null ? request.downloadHandler.text : throw new InvalidOperationException(request.error);
        }

        private static Task Finished(AsyncOperation operation)
        {
            var finished = new TaskCompletionSource<bool>();
            operation.completed += _ => finished.SetResult(true);
            return finished.Task;
        }
    }
}
