package letter

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/errtext"
)

// longestCause keeps a command that names a cause within two lines of a terminal.
const longestCause = 100

// namespace is an exception's package, which would take the room of what the error says, and its class's first letter.
var namespace = regexp.MustCompile(`^(\w+[.\\]){2,}[A-Z]`)

// Cause names the way in which the letter failed: its error without ids and numbers or, where it has none, the broker's
// reason. A long one ends in a digest of the whole, so letters failed alike exactly if their causes are equal.
// It holds no redacted value.
func (l *Letter) Cause() string {
	cause := errtext.Normalize(l.Shown().ErrorText())
	switch {
	case cause != "":
	case l.Reason != "":
		cause = string(l.Reason) + ", with no error recorded"
	default:
		cause = "no error recorded"
	}
	cause = strings.ToValidUTF8(cause, "\ufffd")
	if len(cause) <= longestCause {
		return cause
	}
	digest := sha256.Sum256([]byte(cause))
	ending := fmt.Sprintf("... #%x", digest[:5])
	cause = cause[max(len(namespace.FindString(cause))-1, 0):]
	return strings.ToValidUTF8(cause[:min(len(cause), longestCause-len(ending))], "") + ending
}
