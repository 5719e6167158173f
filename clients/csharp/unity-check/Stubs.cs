// The signatures that the package uses from Unity's scripting API, with nothing behind them. They catch mistakes in the
// package's own code, and prove nothing about how it behaves in the engine.
#nullable disable
#pragma warning disable CS0626, CS0824 // Members are extern so that they need no bodies.
using System;

namespace UnityEngine
{
    public class Object
    {
        public static extern T Instantiate<T>(T original) where T : Object;
        public static extern void Destroy(Object target);
        public static extern void DontDestroyOnLoad(Object target);
    }

    public class ScriptableObject : Object
    {
        public static extern T CreateInstance<T>() where T : ScriptableObject;
    }

    public sealed class GameObject : Object
    {
        public extern GameObject(string name);
        public extern Transform transform { get; }
        public static extern GameObject CreatePrimitive(PrimitiveType type);
        public extern void SetActive(bool value);
        public extern T AddComponent<T>() where T : Component;
        public extern T[] GetComponentsInChildren<T>(bool includeInactive);
    }

    public class Component : Object
    {
        public extern GameObject gameObject { get; }
        public extern Transform transform { get; }
        public extern T GetComponent<T>();
        public extern T GetComponentInParent<T>();
    }

    public class MonoBehaviour : Component { }

    public class Transform : Component
    {
        public Vector3 position { get; set; }
        public Vector3 localPosition { get; set; }
        public Vector3 localScale { get; set; }
        public Quaternion rotation { get; set; }
        public Quaternion localRotation { get; set; }
        public bool hasChanged { get; set; }
        public extern void LookAt(Vector3 worldPosition);
        public extern void SetParent(Transform parent, bool worldPositionStays);
    }

    public class Animator : Component
    {
        public extern AnimatorControllerParameter[] parameters { get; }
        public extern void CrossFadeInFixedTime(
            string stateName,
            float fixedTransitionDuration,
            int layer,
            float fixedTimeOffset);
        public extern void SetFloat(int id, float value);
        public extern void SetInteger(int id, int value);
        public extern void SetBool(int id, bool value);
        public extern void SetTrigger(int id);
    }

    public class AnimatorControllerParameter
    {
        public extern string name { get; }
        public extern int nameHash { get; }
        public extern AnimatorControllerParameterType type { get; }
    }

    public sealed class Camera : Component
    {
        public static extern Camera main { get; }
        public extern Ray ScreenPointToRay(Vector3 position);
    }

    public class Renderer : Component { public Material material { get; set; } }
    public class Material : Object { public Color color { get; set; } }
    public class AsyncOperation { public extern event Action<AsyncOperation> completed; }

    public struct Vector2
    {
        public float x, y;
        public extern Vector2(float x, float y);
    }

    public struct Vector3
    {
        public float x, y, z;
        public extern Vector3(float x, float y, float z);
        public static extern Vector3 up { get; }
        public static extern Vector3 forward { get; }
        public static extern Vector3 operator +(Vector3 a, Vector3 b);
    }

    public struct Quaternion
    {
        public float x, y, z, w;
        public extern Quaternion(float x, float y, float z, float w);
        public extern Vector3 eulerAngles { get; }
        public static extern Quaternion AngleAxis(float angle, Vector3 axis);
    }

    public struct Color
    {
        public static extern Color gray { get; }
        public static extern Color cyan { get; }
        public static extern Color red { get; }
        public static extern Color Lerp(Color a, Color b, float t);
    }

    public struct Plane
    {
        public extern Plane(Vector3 inNormal, float d);
        public extern bool Raycast(Ray ray, out float enter);
    }

    public struct Ray { public extern Vector3 GetPoint(float distance); }
    /// <summary>Unused, but here because Brawl has a type of this name.</summary>
    public struct Pose { }
    public struct EntityId { }

    public struct Mathf
    {
        public const float Deg2Rad = MathF.PI / 180, Rad2Deg = 180 / MathF.PI;
        public static extern float Clamp01(float value);
    }

    public class PlayerPrefs
    {
        public static extern string GetString(string key);
        public static extern void SetString(string key, string value);
        public static extern void Save();
    }

    public class Debug
    {
        public static extern void LogError(object message, Object context);
        public static extern void LogException(Exception exception);
    }

    public sealed class Event
    {
        public static extern Event current { get; }
        public extern EventType type { get; }
        public extern KeyCode keyCode { get; }
        public extern Vector2 mousePosition { get; }
    }

    public class Application { public static bool runInBackground { get; set; } }
    public sealed class Screen { public static extern int height { get; } }
    public class GUI { public static GUISkin skin { get; set; } }
    public sealed class GUISkin { public GUIStyle label { get; set; } }
    public sealed class GUIStyle { public bool richText { get; set; } }
    public class GUILayout { public static extern void Label(string text); }

    public enum AnimatorControllerParameterType { Float, Int, Bool, Trigger }
    public enum PrimitiveType { Capsule, Cube, Plane }
    public enum EventType { MouseDown, KeyDown }
    public enum KeyCode { J, R }

    public sealed class CreateAssetMenuAttribute : Attribute { public string menuName { get; set; } }
    public sealed class DefaultExecutionOrder : Attribute { public DefaultExecutionOrder(int order) { } }
    public sealed class DisallowMultipleComponent : Attribute { }
    public sealed class RequireComponent : Attribute { public RequireComponent(Type requiredComponent) { } }
    public sealed class TooltipAttribute : Attribute { public TooltipAttribute(string tooltip) { } }
}

namespace UnityEngine.SceneManagement
{
    public struct Scene
    {
        public extern string name { get; }
        public extern GameObject[] GetRootGameObjects();
    }

    public class SceneManager
    {
        public static extern Scene GetActiveScene();
        public static extern AsyncOperation LoadSceneAsync(string sceneName);
    }
}

namespace UnityEngine.Networking
{
    public class DownloadHandler { public extern string text { get; } }

    public class UnityWebRequest : IDisposable
    {
        public int timeout { get; set; }
        public extern string error { get; }
        public extern DownloadHandler downloadHandler { get; }
        public static extern UnityWebRequest Get(Uri uri);
        public extern AsyncOperation SendWebRequest();
        public extern void Dispose();
    }
}
