package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// readAhead is more than the YAML parser reads beyond the end of a document.
const readAhead = 64 << 10

// parse hands over a file's documents until take returns false, or up to its first syntax error.
// A tree takes far more memory than its text, so the size of each is bounded.
func parse(file File, take func(*yaml.Node) bool) *Problem {
	content := strings.TrimPrefix(file.Content, "\uFEFF")
	if !strings.EqualFold(filepath.Ext(file.Path), ".json") && !jsontext.Value(content).IsValid() { // standard input has no extension
		return parseYAML(strings.ReplaceAll(content, "\n\uFEFF", "\n"), take) // files that were joined keep their marks
	}
	documents, problem := parseJSON(content)
	for _, document := range documents {
		if !take(document) {
			return nil
		}
	}
	return problem
}

func parseYAML(content string, take func(*yaml.Node) bool) *Problem {
	text := &io.LimitedReader{R: strings.NewReader(content)}
	for decoder := yaml.NewDecoder(text); ; {
		var document yaml.Node
		text.N = maxDocumentBytes + readAhead
		switch err := decoder.Decode(&document); {
		case text.N == 0:
			return &Problem{Message: fmt.Sprintf("a document is larger than %d MiB; a file may hold several, between lines of ---", maxDocumentBytes>>20)}
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return yamlProblem(content, err)
		case len(document.Content) > 0 && !take(document.Content[0]):
			return nil
		}
	}
}

func yamlProblem(content string, err error) *Problem {
	syntax, found := errors.AsType[*yaml.LoadError](err)
	if !found {
		return &Problem{Message: "not valid YAML: " + err.Error()}
	}
	problem := &Problem{Line: syntax.Mark.Line, Message: "not valid YAML: " + syntax.Message}
	if problem.Line == 0 { // a bad character is reported by its offset
		problem.Line = 1 + strings.Count(content[:min(syntax.Mark.Index, len(content))], "\n")
	}
	if start := syntax.ContextMark.Line; start > 0 && start != problem.Line {
		problem.Message += fmt.Sprintf(" (%s from line %d)", syntax.ContextMsg, start)
	}
	lines := strings.Split(content, "\n")
	switch line := lines[min(problem.Line, len(lines))-1]; {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		problem.Message += "; indent with spaces, not tabs"
	case strings.Contains(content, ":\u00a0") || strings.Contains(content, "\n\u00a0"):
		problem.Message += "; the file has no-break spaces where YAML needs plain ones"
	case strings.HasPrefix(content, "```"):
		problem.Message += "; remove the Markdown fence around the text"
	case strings.HasPrefix(syntax.Message, "mapping values are not allowed"):
		problem.Message += `; check the indentation, and put quotes around a value that holds ": "`
	case strings.HasPrefix(syntax.Message, "did not find expected ','") && strings.Contains(line, "${{"):
		problem.Message += "; inside { } or [ ], put quotes around ${{ }}"
	}
	return problem
}

// jsonParser reads JSON into YAML's tree. YAML itself would refuse the escaped
// surrogate pairs that most JSON writers use for emoji.
type jsonParser struct {
	*jsontext.Decoder
	content       string
	counted, line int
	nodes         int
}

var errTooManyValues = fmt.Errorf("more than %d values", maxValues)

func parseJSON(content string) (documents []*yaml.Node, _ *Problem) {
	p := &jsonParser{Decoder: jsontext.NewDecoder(strings.NewReader(content), jsontext.AllowDuplicateNames(true)), content: content, line: 1}
	for {
		document, err := p.value()
		if syntax, found := errors.AsType[*jsontext.SyntacticError](err); found {
			return documents, &Problem{Line: p.lineAt(syntax.ByteOffset), Message: "not valid JSON: " + cmp.Or[error](syntax.Err, syntax).Error()}
		}
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if errors.Is(err, errTooManyValues) {
			return nil, &Problem{Line: p.line, Message: err.Error()}
		}
		if err != nil {
			return documents, &Problem{Line: p.line, Message: "not valid JSON: " + err.Error()}
		}
		documents = append(documents, document)
	}
}

func (p *jsonParser) lineAt(offset int64) int {
	if end := min(int(offset), len(p.content)); end > p.counted {
		p.line, p.counted = p.line+strings.Count(p.content[p.counted:end], "\n"), end
	}
	return p.line
}

func (p *jsonParser) value() (*yaml.Node, error) {
	token, err := p.ReadToken()
	if err != nil {
		return nil, err
	}
	if p.nodes++; p.nodes > 2*maxValues { // each value may have a key
		return nil, errTooManyValues
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: token.String(), Line: p.lineAt(p.InputOffset())}
	switch token.Kind() {
	case '"':
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	case 't', 'f':
		node.Tag = "!!bool"
	case 'n':
		node.Tag = "!!null"
	case '{':
		node.Kind = yaml.MappingNode
		err = p.members(node, '}')
	case '[':
		node.Kind = yaml.SequenceNode
		err = p.members(node, ']')
	}
	return node, err
}

func (p *jsonParser) members(parent *yaml.Node, end jsontext.Kind) error {
	for p.PeekKind() != end {
		member, err := p.value()
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, member)
	}
	_, err := p.ReadToken()
	return err
}
