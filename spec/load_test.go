package spec_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/spec"
)

func loadValid(t *testing.T, files ...spec.File) *spec.Bundle {
	t.Helper()
	bundle := spec.Load(files, nil)
	require.Empty(t, bundle.Validate(spec.Environment{}).String())
	return bundle
}

func shopFile(t *testing.T) spec.File {
	files, err := spec.ReadPaths([]string{"testdata/shop.yaml"})
	require.NoError(t, err)
	return files[0]
}

func loadShop(t *testing.T) *spec.Bundle { return loadValid(t, shopFile(t)) }

// setting is a Graph whose one step sets the value.
func setting(value string) string {
	return "kind: Graph\nname: g\nnodes:\n  a:\n    steps:\n      - set: " + value + "\n"
}

func valueSet(bundle *spec.Bundle) any {
	return bundle.Definitions.Set().Graphs["g"].Nodes["a"].Steps[0].Set
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	shop, want := shopFile(t).Content, loadShop(t).Definitions
	var documents []spec.Definition
	for _, key := range want.Keys() {
		documents = append(documents, want[key])
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shop)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"bom.yaml":     "\uFEFF" + shop,
		"joined.yaml":  strings.ReplaceAll(shop, "---\n", "---\n\uFEFF"),
		"crlf.YML":     strings.ReplaceAll(shop, "\n", "\r\n"),
		"utf16.yaml":   utf16,
		"empty.yaml":   "---\n---\n# nothing\n---\n" + strings.ReplaceAll(shop, "---\n", "---\n\n---\n") + "---\n",
		"商店/定义 1.yaml": strings.TrimSpace(shop),
		"list.JSON":    "\uFEFF" + jsonx.Text(documents),
		"as-yaml.yaml": jsonx.Text(documents),
	} {
		folder := t.TempDir()
		write(t, filepath.Join(folder, name), content)
		files, err := spec.ReadPaths([]string{folder})
		require.NoError(t, err, name)
		require.Equal(t, want, loadValid(t, files...).Definitions, name)
	}
}

func write(t *testing.T, path, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestFoldersYieldEachDefinitionFileOnce(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"a.yaml", "deep/b.json", "vars.yaml", "README.md", ".hidden/c.yaml", "._a.yaml", "node_modules/d.json"} {
		write(t, filepath.Join(folder, name), name)
	}
	require.NoError(t, os.Symlink(folder, filepath.Join(folder, "deep", "loop")))
	files, err := spec.ReadPaths([]string{folder, filepath.Join(folder, "a.yaml")}, filepath.Join(folder, "vars.yaml"))
	require.NoError(t, err)
	require.Equal(t, []spec.File{
		{Path: filepath.Join(folder, "a.yaml"), Content: "a.yaml"},
		{Path: filepath.Join(folder, "deep/b.json"), Content: "deep/b.json"},
	}, files)
}

func TestUnreadableFiles(t *testing.T) {
	_, err := spec.ReadFile("gbk.yaml", strings.NewReader("kind: Agent\nname: \xb5\xea\n"))
	require.EqualError(t, err, "gbk.yaml:2: this is not UTF-8 text; save the file as UTF-8")
	_, err = spec.ReadFile("big.yaml", strings.NewReader(strings.Repeat("#", 9<<20)))
	require.EqualError(t, err, "big.yaml is larger than 8 MiB")
}

func TestOneFileHoldsAllThatCanBeAppliedAtOnce(t *testing.T) {
	const graph = `{"kind": "Graph", "name": "NAME", "nodes": {"a": {"steps": [{"set": "TEXT"}]}}}`
	text := strings.Repeat("x", 1200<<10)
	first, second := strings.NewReplacer("NAME", "a", "TEXT", text).Replace(graph), strings.NewReplacer("NAME", "b", "TEXT", text).Replace(graph)
	for path, content := range map[string]string{"all.yaml": first + "\n---\n" + second, "all.json": "[" + first + "," + second + "]"} {
		file, err := spec.ReadFile(path, strings.NewReader(content))
		require.NoError(t, err)
		require.Len(t, loadValid(t, file).Definitions, 2)
	}
}

func TestScalarsKeepTheirMeaning(t *testing.T) {
	got := valueSet(loadValid(t, spec.File{Path: "a.yaml", Content: setting(
		`[9007199254740993, 123456789012345678901234567890, 1.50, 1e3, 1_000, 0x1F, no, 2026-01-02, 12:30, "007", True, ~]`)}))
	require.Equal(t, []any{
		int64(9007199254740993), json.Number("123456789012345678901234567890"), 1.5, int64(1000), int64(1000), int64(31),
		"no", "2026-01-02", "12:30", "007", true, nil,
	}, got)

	server := loadValid(t, spec.File{Path: "a.yaml", Content: "{kind: ToolServer, name: 42, transport: stdio, command: x, args: [1.10, 007, true]}"})
	require.Equal(t, []string{"1.10", "007", "true"}, server.Definitions.Set().ToolServers["42"].Args)

	escaped := `{"$schema":"s.json","kind":"Graph","name":"g","nodes":{"a":{"steps":[{"set":["\ud83d\ude00 a\/b","1",1,true,null]}]}}}`
	require.Equal(t, []any{"😀 a/b", "1", int64(1), true, nil}, valueSet(loadValid(t, spec.File{Path: "a.json", Content: escaped})))
}

func TestAnchorsAndMerges(t *testing.T) {
	got := valueSet(loadValid(t, spec.File{Path: "a.yaml", Content: setting(`[&base {a: 1, b: 2}, {b: 3, <<: *base}]`)}))
	require.Equal(t, `[{"a":1,"b":2},{"a":1,"b":3}]`, jsonx.Text(got))
}

func TestVariables(t *testing.T) {
	vars, err := spec.LoadVars(spec.File{Path: "vars.yaml", Content: "limit: 9007199254740993\nregions: [eu, {var: us}]"})
	require.ErrorContains(t, err, `vars.yaml:2: the variable "us" has no value`)
	require.Nil(t, vars)
	vars, err = spec.LoadVars(spec.File{Path: "vars.yaml", Content: "limit: 9007199254740993\nregions: [eu, us]"})
	require.NoError(t, err)

	bundle := spec.Load([]spec.File{{Path: "a.yaml", Content: setting(`[{var: limit}, {var: regions}, {var: {type: string}}]`)}}, vars)
	require.Empty(t, bundle.Validate(spec.Environment{}))
	require.Equal(t, `[9007199254740993,["eu","us"],{"var":{"type":"string"}}]`, jsonx.Text(valueSet(bundle)))

	bundle = spec.Load([]spec.File{{Path: "a.yaml", Content: "kind: Provider\nname: p\nbaseURL: {var: region}"}}, vars)
	require.Equal(t, `a.yaml:3: unknown variable "region"; did you mean "regions"?`, bundle.Validate(spec.Environment{}).String())
}

func TestUnusableDocuments(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ path, content, want string }{
		{"a.yaml", "# nothing\n", "found no definitions"},
		{"a.yaml", "name: a", "a.yaml:1: expected a definition"},
		{"a.yaml", "\nkind: agent", `a.yaml:2: kind: unknown kind "agent"; did you mean "Agent"?`},
		{"a.yaml", "kind: Graph\nname: a\nnodes:\n  a: 1\n b: 2", "a.yaml:5: not valid YAML"},
		{"a.yaml", "kind: Graph\nname: a\n\tnodes: 1", "indent with spaces, not tabs"},
		{"a.yaml", "kind:\u00a0Graph\nname: a", "no-break spaces"},
		{"a.yaml", setting(`[&a "${{ '` + strings.Repeat("x", 9000) + `' }}"` + strings.Repeat(", *a", 150) + "]"), "more expressions than can be loaded at once"},
		{"a.yaml", "kind: Graph\nname: a\x01", "a.yaml:2: not valid YAML"},
		{"a.yaml", setting("${{ a ? b : c }}"), `put quotes around a value that holds ": "`},
		{"a.yaml", setting("{a: ${{ input.a }}}"), "put quotes around ${{ }}"},
		{"a.yaml", setting("!input.ok"), "a.yaml:6: the YAML tag !input.ok is not supported"},
		{"a.yaml", setting("! input.ok"), "a.yaml:6: "},
		{"a.yaml", setting("{{ input }}"), "a.yaml:6: a key must be text"},
		{"a.yaml", setting("0123"), "a.yaml:6: Graph/g nodes.a.steps[0].set: 0123 has a leading zero"},
		{"a.yaml", setting(".nan"), "cannot be kept exactly"},
		{"a.yaml", setting("1e999"), "too large"},
		{"a.yaml", setting("1") + setting("2"), `a.yaml:7: the key "kind" is already set on line 1; separate definitions with a line of ---`},
		{"a.yaml", setting("1") + "---\n" + setting("2"), "a.yaml:9: Graph/g name: is already defined at a.yaml:2"},
		{"a.yaml", setting("&a [*a]"), "a.yaml:6: "},
		{"a.yaml", setting(strings.Repeat("[", 200) + strings.Repeat("]", 200)), "nested more than 100 levels"},
		{"a.yaml", bomb, "counting each use of an alias"},
		{"a.yaml", setting("[&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", 20) + "]"), "counting each use of an alias"},
		{"a.yaml", strings.Repeat("#", 3<<20), "a.yaml: a document is larger than 2 MiB"},
		{"a.json", "[" + strings.Repeat("1,", 1_000_000) + "1]", "a.json:1: more than 500000 values"},
		{"a.yaml", strings.Repeat("- 1\n", 1000), "stopped after 200 errors"},
		{"a.json", "{\n\"kind\": \"Graph\",\n}", "not valid JSON"},
		{"a.json", "{\n\"kind\": \"Graph\"", "a.json:2: not valid JSON"},
		{"a.json", "{\"name\": 1,\n\"name\": 2}", `a.json:2: the key "name" is already set on line 1`},
		{"a.json", strings.Repeat("[", 100_000), "not valid JSON"},
	} {
		problems := spec.Load([]spec.File{{Path: c.path, Content: c.content}}, nil).Validate(spec.Environment{})
		require.True(t, problems.Failed(), c.want)
		require.Contains(t, problems.String(), c.want)
	}
}

func TestFormatRoundTrips(t *testing.T) {
	want := loadShop(t).Definitions
	pieces := []string{
		"", " ", "\n", "\t", "\r", "a", "yes", "null", "~", "1", "007", "1e999", "0x1F", "1_0", ".inf", "2026-01-02", "<<", "---", "...",
		":", "#", "'", `"`, "\\", "- ", "*", "&", "!", "|", "{", "[", ",", "中", "😀", "\u0085", "\u2028", "\uFEFF", "\x01",
	}
	random := rand.New(rand.NewPCG(1, 2))
	texts := map[string]any{}
	for range 3000 {
		var text strings.Builder
		for range 1 + random.IntN(4) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts[text.String()] = []any{text.String()}
	}
	awkward := &spec.Graph{Meta: spec.Meta{Kind: spec.KindGraph, Name: "g"}, Flow: spec.Flow{Nodes: map[string]*spec.Node{"a": {Steps: []*spec.Step{{Set: texts}}}}}}
	want[awkward.Key()] = awkward

	var documents []string
	for _, key := range want.Keys() {
		document, err := spec.Format(want[key])
		require.NoError(t, err)
		documents = append(documents, document)
	}
	require.Equal(t, "kind: ModelRoute\nname: either\nfirstTokenTimeout: 5s\nrules:\n  - if: request.tokens < 1000\n    models: [fast, careful]\n  - models: [careful]\n", documents[3])
	got := loadValid(t, spec.File{Path: "export.yaml", Content: strings.Join(documents, "---\n")})
	for text, value := range texts {
		require.Equal(t, value, valueSet(got).(map[string]any)[text])
	}
	require.Equal(t, want, got.Definitions)
}

func TestTheManualsExampleIsValid(t *testing.T) {
	manual, err := os.ReadFile("../docs/definitions.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	env := spec.Environment{Builtins: []string{"time.now"}}
	require.Empty(t, spec.Load([]spec.File{{Path: "desk.yaml", Content: example}}, nil).Validate(env))
	misspelt := spec.File{Path: "desk.yaml", Content: strings.Replace(example, "[sort]", "[srot]", 1)}
	require.Contains(t, string(manual), "```\n"+spec.Load([]spec.File{misspelt}, nil).Validate(env).String()+"\n```")
}
