package framework

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	pythonCause = regexp.MustCompile(`\n+(During handling of the above exception, another exception occurred|` +
		`The above exception was the direct cause of the following exception):\n+`)
	// exceptionName matches "java.io.IOException" and "Npgsql.PostgresException (0x80004005)".
	exceptionName = regexp.MustCompile(`^([\pL_][\pL\d_.$+\\]*)( \(\w+\))?$`)
)

const (
	pythonHeading = "Traceback (most recent call last):"
	javaCause     = "\nCaused by: "
	dotnetCause   = " ---> "
	dotnetEnd     = "   --- End of inner exception stack trace ---"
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
	case strings.Contains(stack, pythonHeading):
		parts = pythonCause.Split(stack, -1)
		for i, part := range parts {
			parts[i] = pythonErrorFirst(part)
		}
	case strings.Contains(stack, dotnetCause) && !strings.Contains(stack, javaCause):
		parts = dotnetCauses(stack)
	default:
		parts = strings.Split(stack, javaCause)
		slices.Reverse(parts)
	}
	for i, part := range parts {
		parts[i] = strings.TrimRight(part, " \n")
	}
	return parts
}

// pythonErrorFirst moves the exception, which Python prints last, above the frames.
func pythonErrorFirst(trace string) string {
	lines := strings.Split(strings.Trim(strings.TrimPrefix(trace, pythonHeading), "\n"), "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, " ") })
	if at < 0 {
		return trace
	}
	return strings.Join(slices.Concat(lines[at:], lines[:at]), "\n")
}

// dotnetCauses undoes .NET's nesting: all the messages come first, outermost
// first, and then all the frames, innermost first.
func dotnetCauses(stack string) []string {
	// An AggregateException lists its other exceptions after the first one's chain.
	stack, others, more := strings.Cut(stack, dotnetCause+"(Inner Exception #")
	parts := strings.Split(stack, dotnetCause)
	slices.Reverse(parts)
	frames := strings.SplitN(parts[0], "\n"+dotnetEnd, len(parts))
	parts[0] = frames[0]
	for i := 1; i < len(frames); i++ {
		parts[i] = strings.TrimRight(parts[i], "\n") + frames[i]
	}
	if more {
		parts[len(parts)-1] += dotnetCause + "(Inner Exception #" + others
	}
	return parts
}

// heading returns the type and the message with which an exception's text
// starts. With no recognisable type, the first line is the message.
func heading(exception string) (kind, text string) {
	for _, frame := range []string{"\n\t", "\n  "} {
		exception, _, _ = strings.Cut(exception, frame)
	}
	name, text, _ := strings.Cut(exception, ": ")
	match := exceptionName.FindStringSubmatch(name)
	if match == nil || !strings.ContainsFunc(name, unicode.IsUpper) {
		text, _, _ = strings.Cut(exception, "\n")
		return "", text
	}
	return match[1], strings.TrimSpace(text)
}
