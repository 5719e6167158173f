#nullable enable
using Tickwire.Unity;
using UnityEngine;

namespace Tickwire.Games.Brawl
{
    /// <summary>
    /// Plays in Brawl's classic room, beside browser players. Start the arcade, and put this on an empty object in a scene with
    /// a camera and a light. It builds its prefabs from primitives, where a real game would use assets.
    /// </summary>
    [RequireComponent(typeof(TickwireManager))]
    public sealed class BrawlSample : MonoBehaviour
    {
        public string playerName = "Unity";

        private BrawlRoom _room = null!;
        private Vec2? _goal;
        private string _news = "";

        private void Start()
        {
            GameObject.CreatePrimitive(PrimitiveType.Plane).transform.localScale = new Vector3(8, 1, 8);
            var manager = GetComponent<TickwireManager>();
            (manager.room, manager.loadScenes, manager.prefabs) = ("classic", false, MakePrefabs());

            _room = manager.Join((client, how) => BrawlRoom.Join(client, new Entry { Name = playerName }, how));
            _room.SampleInput(() => new Stride { Goal = _goal });
            _room.Predict<Fighter>((fighter, stride, seconds) =>
                Walking.Step(fighter, stride, _room.State.Rules, Level.Classic, seconds));
            _room.OnCall<News.Killed>((killed, _) => _news = $"{killed.KillerName} killed {killed.VictimName}");
            _room.OnClose(reason => _news = reason.Message);
        }

        private void LateUpdate()
        {
            if (_room.Avatar<Fighter>() is not { } me) return;
            var at = new Vector3(me.At.X, 0, me.At.Y);
            Camera.main.transform.position = at + new Vector3(0, 11, -9);
            Camera.main.transform.LookAt(at);
        }

        // These events arrive whichever input system the project uses.
        private void OnGUI()
        {
            var me = _room.Avatar<Fighter>();
            GUI.skin.label.richText = false;
            GUILayout.Label($"{_room.Status}, {_room.Ping.TotalMilliseconds:F0} ms. Health {me?.Health}. {_news}");
            GUILayout.Label("Click to walk, J to swing, R to respawn.");
            if (me == null || _room.Status != RoomStatus.Playing) return;

            var happened = Event.current;
            if (happened.type == EventType.KeyDown && happened.keyCode == KeyCode.J) _room.Send(new Order.Swing());
            if (happened.type == EventType.KeyDown && happened.keyCode == KeyCode.R) _room.Send(new Order.Respawn());
            if (me.Health == 0) _goal = null;
            if (happened.type != EventType.MouseDown) return;
            var ray = Camera.main.ScreenPointToRay(
                new Vector3(happened.mousePosition.x, Screen.height - happened.mousePosition.y, 0));
            if (new Plane(Vector3.up, 0).Raycast(ray, out float distance))
            {
                _goal = new Vec2(ray.GetPoint(distance).x, ray.GetPoint(distance).z);
            }
        }

        private static PrefabRegistry MakePrefabs()
        {
            var fighter = MakePrefab(PrimitiveType.Capsule, height: 1);
            fighter.GetComponent<TickwireTransform>().rotation = "facing";
            fighter.gameObject.AddComponent<FighterLook>();

            var prefabs = ScriptableObject.CreateInstance<PrefabRegistry>();
            prefabs.entries.Add(new() { kind = nameof(Fighter), prefab = fighter });
            prefabs.entries.Add(new() { kind = nameof(Grave), prefab = MakePrefab(PrimitiveType.Cube, height: 0) });
            prefabs.entries.Add(new() { kind = nameof(Chat) });
            return prefabs;
        }

        private static TickwireIdentity MakePrefab(PrimitiveType shape, float height)
        {
            var prefab = GameObject.CreatePrimitive(shape);
            prefab.SetActive(false);
            prefab.transform.position = new Vector3(0, height, 0);
            prefab.AddComponent<TickwireTransform>();
            return prefab.AddComponent<TickwireIdentity>();
        }
    }
}
