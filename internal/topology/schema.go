package topology

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// form says what a value in a job file looks like, as JSON Schema writes it. A nil form is a single
// value: a name, an expression, a path or a length of time. YAML's empty value is null, and stands
// for an absent one everywhere.
type form struct {
	Schema      string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Description string `json:"description,omitempty"`
	// Default and Enum are JSON.
	Default    json.RawMessage   `json:"default,omitempty"`
	Enum       []json.RawMessage `json:"enum,omitempty"`
	Type       []string          `json:"type,omitempty"`
	Pattern    string            `json:"pattern,omitempty"`
	Minimum    *int              `json:"minimum,omitempty"`
	Maximum    *int              `json:"maximum,omitempty"`
	Items      *form             `json:"items,omitempty"`
	Properties map[string]*form  `json:"properties,omitempty"`
	Required   []string          `json:"required,omitempty"`
	// Others is the form of the values whose names are not in Properties.
	Others        json.RawMessage  `json:"additionalProperties,omitempty"`
	MinProperties int              `json:"minProperties,omitempty"`
	MaxProperties int              `json:"maxProperties,omitempty"`
	AnyOf         []*form          `json:"anyOf,omitempty"`
	Definitions   map[string]*form `json:"definitions,omitempty"`
}

func aValue() *form    { return &form{Type: []string{"string", "number", "boolean", "null"}} }
func aBoolean() *form  { return &form{Type: []string{"boolean", "null"}} }
func anInteger() *form { return &form{Type: []string{"integer", "null"}} }
func aName() *form {
	f := aValue()
	f.Pattern = "^[A-Za-z0-9_-]{1," + strconv.Itoa(wire.MaxNameBytes) + "}$"
	return f
}

// anything is the form of users' data.
func anything() *form { return &form{} }

func upTo(most int) *form {
	f := anInteger()
	f.Minimum, f.Maximum = new(1), &most
	return f
}

func oneOf(words ...string) *form {
	f := new(form)
	for _, word := range words {
		f.Enum = append(f.Enum, json.RawMessage(strconv.Quote(word)))
	}
	f.Enum = append(f.Enum, json.RawMessage("null"))
	return f
}

func either(forms ...*form) *form { return &form{AnyOf: forms} }

// listOf also allows one item that stands alone.
func listOf(item *form) *form {
	return either(&form{Type: []string{"array", "null"}, Items: item}, item)
}

// namesWith is a mapping whose names are the user's.
func namesWith(value *form) *form {
	encoded, _ := json.Marshal(value) // a form has nothing that JSON cannot hold
	return &form{Type: []string{"object", "null"}, Others: encoded}
}

// fields is a list as `select` writes it.
func fields() *form { return listOf(either(aValue(), namesWith(aValue()))) }

// mappingOf is what reader.settings accepts.
func mappingOf(keys []Key) *form {
	f := &form{Type: []string{"object", "null"}, Properties: map[string]*form{}, Others: json.RawMessage("false")}
	for _, key := range keys {
		value := *aValue()
		if key.form != nil {
			value = *key.form
		}
		value.Description, value.Default = key.Doc, json.RawMessage(key.Default)
		if key.Default != "" && !json.Valid(value.Default) {
			value.Default = json.RawMessage(strconv.Quote(key.Default))
		}
		f.Properties[key.Name] = &value
		if key.Required {
			f.Required = append(f.Required, key.Name)
		}
	}
	return f
}

// The definitions that forms refer to.
const (
	jobStep   = "step"
	inputStep = "inputStep"
)

func stepList(definition string) *form { return listOf(&form{Ref: "#/definitions/" + definition}) }

func oneStepOf(kinds []plan.Signature) *form {
	keys := make([]Key, len(kinds))
	for i, kind := range kinds {
		keys[i] = Key{Name: kind.Name, Doc: kind.Doc + "\n\n" + kind.Name + ": " + kind.Example}
		switch {
		case kind.Keys == nil:
			keys[i].form = formOf(kind.Value)
		case kind.Value == nil:
			keys[i].form = mappingOf(KeysOf(kind.Keys))
		default:
			keys[i].form = either(formOf(kind.Value), mappingOf(KeysOf(kind.Keys)))
		}
	}
	f := mappingOf(keys)
	f.Type, f.MinProperties, f.MaxProperties = []string{"object"}, 1, 1
	return f
}

// Schema returns the JSON Schema of a job file. It knows the keys and their forms, and not what expressions mean.
func Schema(kinds []plan.Signature) ([]byte, error) {
	job := mappingOf(JobKeys())
	job.Schema, job.Title = "http://json-schema.org/draft-07/schema#", "Riffle job"
	job.Definitions = map[string]*form{
		jobStep:   oneStepOf(kinds),
		inputStep: oneStepOf(slices.DeleteFunc(slices.Clone(kinds), func(s plan.Signature) bool { return !s.OwnInput })),
	}
	return json.MarshalIndent(job, "", "  ")
}
