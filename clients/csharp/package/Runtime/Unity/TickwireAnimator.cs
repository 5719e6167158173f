using System;
using System.Collections.Generic;
using UnityEngine;

namespace Tickwire.Unity
{
    /// <summary>
    /// Plays an entity's <c>Animator</c> field, in step with its motion, and passes other fields on as parameters.
    /// </summary>
    [RequireComponent(typeof(Animator))]
    public sealed class TickwireAnimator : TickwireBehaviour
    {
        [Tooltip("An Animator field. Each variant plays the controller's state of the same name.")]
        public string state = "";

        public float crossFadeSeconds = 0.1f;

        [Tooltip("Fields that set the controller's parameters of the same names: numbers, bools and Triggers.")]
        public string[] parameters = Array.Empty<string>();

        private readonly List<Parameter> _parameters = new();
        private Animator _animator = null!;
        private FieldPath? _state, _since;
        private (string? State, double Since) _playing;

        protected override void Bind(Entity entity)
        {
            var field = Find(entity, state);
            (_animator, _state, _since, _playing) =
                (GetComponent<Animator>(), field?.Find("state"), field?.Find("since"), default);
            _parameters.Clear();
            foreach (string path in parameters)
            {
                var found = Find(entity, path);
                var target = Array.Find(_animator.parameters, parameter => parameter.name == path);
                if ((found?.Find("count") ?? found) is { Dimensions: 1 } number && target != null)
                {
                    _parameters.Add(new Parameter(number, target));
                }
                else if (found != null)
                {
                    Debug.LogError($"\"{path}\" must be a number, a bool or a Trigger, and a parameter of the controller.", this);
                }
            }
        }

        protected override void Follow(Entity entity)
        {
            if (_state?.Text is { } wanted && _since != null && _playing != (wanted, _since[0]))
            {
                // It starts as far in as it already is, so a late joiner sees the right pose.
                float elapsed = (float)Math.Max(0, Identity.Room!.SecondsSince((long)_since[0]));
                _animator.CrossFadeInFixedTime(wanted, _playing.State == null ? 0 : crossFadeSeconds, 0, elapsed);
                _playing = (wanted, _since[0]);
            }
            foreach (var parameter in _parameters) parameter.Apply(_animator);
        }

        private sealed class Parameter
        {
            private readonly FieldPath _field;
            private readonly AnimatorControllerParameterType _type;
            private readonly int _id;
            private double _last;

            public Parameter(FieldPath field, AnimatorControllerParameter target) =>
                (_field, _type, _id, _last) = (field, target.type, target.nameHash, field[0]);

            public void Apply(Animator animator)
            {
                double value = _field[0];
                switch (_type)
                {
                    case AnimatorControllerParameterType.Float: animator.SetFloat(_id, (float)value); break;
                    case AnimatorControllerParameterType.Int: animator.SetInteger(_id, (int)value); break;
                    case AnimatorControllerParameterType.Bool: animator.SetBool(_id, value != 0); break;
                    case AnimatorControllerParameterType.Trigger when value != _last: animator.SetTrigger(_id); break;
                }
                _last = value;
            }
        }
    }
}
