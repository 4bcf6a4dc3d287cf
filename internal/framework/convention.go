package framework

import (
	"cmp"
	"slices"
	"strings"
)

// Convention says where an in-house retry loop records a failure. Each value is
// a header's name, a dotted path into a header that holds a table or JSON, or
// "json." and a dotted path into the body. Any may be empty.
type Convention struct {
	Name      string // shown as the framework; "in-house" if empty
	Origin    string
	Error     string
	ErrorType string
	Stack     string
	Retries   string
}

func (c Convention) framework() *framework {
	fw := &framework{
		name:      cmp.Or(c.Name, "in-house"),
		origin:    parseFields(c.Origin),
		errorText: parseFields(c.Error),
		errorType: parseFields(c.ErrorType),
		stack:     parseFields(c.Stack),
		retries:   parseFields(c.Retries),
	}
	all := slices.Concat(fw.origin, fw.errorText, fw.errorType, fw.stack, fw.retries)
	fw.matches = func(p *parked) bool {
		return slices.ContainsFunc(all, func(at field) bool { return p.value(at) != nil })
	}
	fw.restore = func(e *edit) {
		for _, at := range fw.retries {
			e.resetCounter(at)
		}
	}
	return fw
}

// parseFields gives the places that a Convention's value may mean. Header names
// can hold dots, so the whole name is tried before the path.
func parseFields(name string) []field {
	if name == "" {
		return nil
	}
	if path, ok := strings.CutPrefix(name, "json."); ok {
		return inBody(strings.Split(path, ".")...)
	}
	if path := strings.Split(name, "."); len(path) > 1 {
		return append(headers(name), inHeader(path...)...)
	}
	return headers(name)
}
