package framework

import (
	"regexp"
	"slices"
	"strings"
)

var (
	javaCause   = regexp.MustCompile(`(?m)^Caused by: `)
	pythonCause = regexp.MustCompile(`\n+(During handling of the above exception, another exception occurred|` +
		`The above exception was the direct cause of the following exception):\n+`)
	dotnetEnd = regexp.MustCompile(`(?m)^ *--- End of inner exception stack trace ---$`)
)

const (
	pythonHeading = "Traceback (most recent call last):"
	dotnetCause   = " ---> "
)

// RootCauseFirst reorders a Java, .NET or Python stack trace so that it starts
// with the exception that began it all, each exception above its own frames.
// Any other text is returned as it is.
func RootCauseFirst(stack string) string {
	return strings.Join(causes(stack), "\n\nWhich led to: ")
}

// causes splits a trace into its exceptions, the root first. Each starts with its type and message.
func causes(stack string) []string {
	stack = strings.ReplaceAll(stack, "\r\n", "\n")
	var parts []string
	switch {
	case strings.HasPrefix(stack, pythonHeading):
		parts = pythonCause.Split(stack, -1)
		for i, part := range parts {
			parts[i] = pythonErrorFirst(part)
		}
	case strings.Contains(stack, dotnetCause):
		parts = dotnetCauses(stack)
	default:
		parts = javaCause.Split(stack, -1)
		slices.Reverse(parts)
	}
	for i, part := range parts {
		parts[i] = strings.TrimRight(part, " \n")
	}
	return parts
}

// pythonErrorFirst moves the exception, which Python prints last, above the frames.
func pythonErrorFirst(trace string) string {
	lines := strings.Split(strings.TrimSpace(strings.TrimPrefix(trace, pythonHeading)), "\n")
	if !strings.HasPrefix(trace, pythonHeading) {
		return trace
	}
	lines[0] = "  " + lines[0]
	at := slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, " ") })
	if at < 0 {
		return trace
	}
	return strings.Join(slices.Concat(lines[at:], lines[:at]), "\n")
}

// dotnetCauses undoes .NET's nesting: all the messages come first, outermost
// first, and then all the frames, innermost first.
func dotnetCauses(stack string) []string {
	parts := strings.Split(stack, dotnetCause)
	slices.Reverse(parts)
	frames := dotnetEnd.Split(parts[0], len(parts))
	parts[0] = frames[0]
	for i := 1; i < len(frames); i++ {
		parts[i] = strings.TrimRight(parts[i], "\n") + frames[i]
	}
	return parts
}
