#nullable enable
using Tickwire.Unity;
using UnityEngine;

namespace Tickwire.Games.Brawl
{
    /// <summary>Colours a fighter by side and health, and swings its sword.</summary>
    public sealed class FighterLook : TickwireBehaviour
    {
        private Transform _hand = null!;
        private Material _skin = null!;

        protected override void Bind(Entity entity)
        {
            (_skin, _hand) = (GetComponent<Renderer>().material, new GameObject("Hand").transform);
            _hand.SetParent(transform, false);
            var sword = GameObject.CreatePrimitive(PrimitiveType.Cube).transform;
            sword.SetParent(_hand, false);
            (sword.localPosition, sword.localScale) = (new Vector3(0, 0, 1), new Vector3(0.1f, 0.1f, 1.2f));
        }

        protected override void Follow(Entity entity)
        {
            var fighter = (Fighter)entity;
            _skin.color = Color.Lerp(Color.gray, Identity.IsLocalPlayer ? Color.cyan : Color.red, fighter.Health / 100f);
            float swung = fighter.Pose.State == Pose.Attack
                ? Mathf.Clamp01((float)Identity.Room!.AnimationTime(fighter.Pose) * 4)
                : 0;
            _hand.localRotation = Quaternion.AngleAxis(60 - 120 * swung, Vector3.up);
        }
    }
}
