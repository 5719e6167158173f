using System.Diagnostics;
using System.Text.Json.Nodes;
using System.Text.RegularExpressions;
using Tickwire.Games.Brawl;

namespace Tickwire.Tests;

public static class PackageTests
{
    private static readonly string Client = Path.Join(Repository, "clients/csharp");

    public static void two_console_programs_fight_in_Brawl_whatever_their_locale()
    {
        var arcade = Own(new Server("tickwire-arcade"));
        string brawl = Path.Join(Client, "brawl/bin/Debug/net8.0/Brawl.dll");
        Task<string> Fight(string name, string locale) => Run(Environment.ProcessPath, [brawl, arcade.Url, name], locale);
        foreach (var (fight, point) in new[] { (Fight("Ann", "en_US.UTF-8"), @"\."), (Fight("Jürgen", "de_DE.UTF-8"), ",") })
        {
            string output = Await(fight);
            Check(Regex.IsMatch(output, $@"has 75 health at -?\d+{point}\d\d"), output);
            Check(output.Contains("Ann killed Jürgen") || output.Contains("Jürgen killed Ann"), output);
            Check(output.Contains("En garde") && output.Contains(" 0 decode errors"), output);
        }
    }

    public static void the_samples_step_agrees_with_the_vectors_recorded_from_the_rust_one()
    {
        static Vec2 Point(JsonNode point) => new((float)point["x"], (float)point["y"]);
        static Step<Fighter, Stride> StepIn(string json)
        {
            var context = JsonNode.Parse(json);
            var file = JsonNode.Parse(File.ReadAllText(Path.Join(Repository, $"arcade/web/levels/{context["scene"]}.json")));
            var blocks = file["blocks"].AsArray().Select(block => (Point(block["at"]), Point(block["size"])));
            var level = new Level((float)file["half"], blocks.ToArray());
            var rules = new Rules { Speed = (float)context["speed"], WarySpeed = (float)context["wary_speed"] };
            rules.TurnRate = (float)context["turn_rate"];
            return (fighter, stride, seconds) => Walking.Step(fighter, stride, rules, level, seconds);
        }
        string vectors = File.ReadAllText(Path.Join(Repository, "arcade/tests/steps/brawl.json"));
        Check(StepVectors.Check(BrawlRoom.Game, vectors, 1f / 30, StepIn) > 0);
    }

    public static void the_web_plug_in_carries_messages_to_and_from_a_real_server()
    {
        string script = Path.Join(Client, "tests/plug-in.js");
        Equal(Await(Run("node", ["--experimental-websocket", "--no-warnings", script, Server.Fixture.Url])).Trim(), "welcomed");
    }

    public static void every_file_in_the_package_has_the_meta_file_that_a_git_install_needs()
    {
        var entries = Directory.GetFileSystemEntries(Path.Join(Client, "package"), "*", SearchOption.AllDirectories)
            .Where(path => !path.Contains("Samples~"))
            .ToLookup(path => path.EndsWith(".meta"));
        Equal(entries[true].Order(), entries[false].Select(path => path + ".meta").Order());
        var guids = entries[true].Select(
            path => Regex.Match(File.ReadAllText(path), "guid: ([0-9a-f]{32})").Groups[1].Value).ToList();
        Check(guids.Count > 0 && !guids.Contains("") && guids.Distinct().Count() == guids.Count);
    }

    /// <summary>Gives the program's output, or fails with it.</summary>
    private static Task<string> Run(string program, string[] arguments, string locale = "C.UTF-8")
    {
        var process = Process.Start(
            new ProcessStartInfo(program, arguments) { RedirectStandardOutput = true, Environment = { ["LC_ALL"] = locale } });
        Own(new Leash(process));
        return Task.Run(async () =>
        {
            string output = await process.StandardOutput.ReadToEndAsync();
            await process.WaitForExitAsync();
            return process.ExitCode == 0 ? output : throw new Exception(output);
        });
    }

    private sealed class Leash(Process process) : IDisposable
    {
        public void Dispose() => process.Kill();
    }
}
