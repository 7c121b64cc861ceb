package plinth_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/plinth/plinth"

// layers are in import order: a package imports only those below it, and those
// under its own entry. An internal package that is not listed is at the bottom.
var layers = [][]string{
	{"cmd", "examples", "scripts", "e2e", "bench"},
	{"plinthtest"},
	{"internal/servertest"},
	{"."},
	{"graph", "internal/cli", "internal/openaiapi", "internal/mcpapi"},
	{"internal/gateway", "internal/extension", "client"},
	{"examples/support"},
	{"web"},
	{"release", "internal/telemetry"},
	{"engine"},
	{"skills", "knowledge", "providers", "tools"},
	{"spec"},
	{"internal/dbtest", "internal/webhook", "internal/limits", "internal/backup", "internal/retention"},
	{"internal/usage"},
	{"internal/secrets"},
	{"internal/access"},
	{"internal/audit"},
	{"internal/store"},
	{"ent"},
	{"migrations"},
	{"internal"},
}

// layerOf finds the longest entry that holds the folder.
func layerOf(t *testing.T, folder string) (depth int, entry string) {
	for i, layer := range layers {
		for _, candidate := range layer {
			if strings.HasPrefix(folder+"/", candidate+"/") && len(candidate) > len(entry) {
				depth, entry = i, candidate
			}
		}
	}
	require.NotEmpty(t, entry, "%s is in no layer", folder)
	return depth, entry
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	var upward []string
	checked := 0
	err := filepath.WalkDir(".", func(path string, file fs.DirEntry, err error) error {
		if err == nil && file.IsDir() && path != "." && (file.Name()[0] == '.' || slices.Contains([]string{"node_modules", "testdata", "bin"}, file.Name())) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		fromDepth, from := layerOf(t, filepath.Dir(path))
		for _, spec := range parsed.Imports {
			if folder, own := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); own {
				checked++
				if toDepth, to := layerOf(t, filepath.Clean("./"+folder)); to != from && toDepth <= fromDepth {
					upward = append(upward, path+" imports "+spec.Path.Value)
				}
			}
		}
		return nil
	})
	require.NoError(t, err)
	require.Positive(t, checked)
	require.Empty(t, upward)
}
