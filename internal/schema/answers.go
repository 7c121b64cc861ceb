package schema

import (
	"maps"
	"strings"
)

// IsObject reports whether a schema describes an object, even if only by its properties.
func IsObject(document map[string]any) bool {
	return document["type"] == "object" || document["type"] == nil && document["properties"] != nil
}

// Wrap gives the schema of an object with one field, for protocols that carry only objects.
func Wrap(name string, inner map[string]any) map[string]any {
	inner = maps.Clone(inner)
	outer := map[string]any{"type": "object", "properties": map[string]any{name: inner}, "required": []string{name}, "additionalProperties": false}
	// References are written from the root.
	for _, keyword := range []string{"$defs", "definitions", "$schema"} {
		if value, present := inner[keyword]; present {
			outer[keyword] = value
			delete(inner, keyword)
		}
	}
	return outer
}

// Instruction asks a model for JSON that matches a schema.
func Instruction(document []byte) string {
	return "Answer with JSON alone, matching this JSON Schema: " + string(document)
}

// Unfence takes a model's answer out of the Markdown fence that it may be in.
func Unfence(text string) string {
	text = strings.TrimSpace(text)
	if inner, fenced := strings.CutSuffix(text, "```"); fenced && strings.HasPrefix(inner, "```") {
		_, body, _ := strings.Cut(inner, "\n")
		return strings.TrimSpace(body)
	}
	return text
}
