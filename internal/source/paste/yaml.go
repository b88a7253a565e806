package paste

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

// YAMLAsJSON gives the first document of a text as JSON, so that one reader serves both.
func YAMLAsJSON(text []byte) (value []byte, ok bool) {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return nil, false
	}
	value, err := json.Marshal(plainValue(document.Content[0]))
	return value, err == nil
}

// plainValue keeps every scalar as its text, since an ID may look like a number.
// It follows no alias, so the result is no larger than the entry.
func plainValue(n *yaml.Node) any {
	switch n.Kind {
	case yaml.MappingNode:
		fields := map[string]any{}
		for i := 0; i+1 < len(n.Content); i += 2 {
			fields[n.Content[i].Value] = plainValue(n.Content[i+1])
		}
		return fields
	case yaml.SequenceNode:
		var elements []any
		for _, element := range n.Content {
			elements = append(elements, plainValue(element))
		}
		return elements
	}
	return n.Value
}
