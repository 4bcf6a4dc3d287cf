package errtext

import (
	"net/netip"
	"regexp"
	"strings"
	"unicode"
)

var (
	timestamp = regexp.MustCompile(
		`^(\d{4}[-/]\d\d[-/]\d\d|\d\d?/\d\d?/\d{4}|(\d{4}-\d\d-\d\dT)?\d\d?:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)$`)
	uuid = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	// term matches names that happen to hold digits.
	term = regexp.MustCompile(
		`^(?i:(utf|sha|md|u?int|float|base|ipv|tcp|udp|tlsv?|sslv?|oauth|http|aes|win|latin)\d{1,3}|` +
			`x509|s3|ec2|k8s|i18n|2fa|[45]xx|(log|neo|slf)4j|(psycopg|urllib|sqlite|boto|mysql|python|jinja)\d)$`)
)

func isTerm(s string) bool {
	return strings.HasSuffix(s, "Exception") || strings.HasSuffix(s, "Error") || term.MatchString(s)
}

// word writes a word that may hold something variable. A path is taken a segment at a time.
func (o *output) word(word string) {
	if strings.ContainsAny(word, "-/:") && isDigit(word[0]) && timestamp.MatchString(word) {
		o.placeholder(moment)
		return
	}
	for segment := range strings.SplitAfterSeq(word, "/") {
		name, slash := strings.CutSuffix(segment, "/")
		if isAddress(name) {
			o.placeholder(address)
		} else {
			o.pieces(name)
		}
		if slash {
			*o = append(*o, '/')
		}
	}
}

func isAddress(s string) bool {
	if user, host, ok := strings.Cut(s, "@"); ok {
		return user != "" && strings.Contains(host, ".")
	}
	if strings.Count(s, ".") < 3 && strings.Count(s, ":") < 2 {
		return false
	}
	if _, err := netip.ParseAddr(s); err == nil {
		return true
	}
	_, err := netip.ParseAddrPort(s)
	return err == nil
}

// pieces keeps the words of a compound such as "order-1234" or "cus_9fKq2" and replaces the rest.
func (o *output) pieces(s string) {
	if strings.Count(s, "-") >= 4 {
		s = uuid.ReplaceAllLiteralString(s, "0")
	}
	for prefixed := false; s != ""; {
		end := strings.IndexAny(s, joiners)
		if end < 0 {
			end = len(s)
		}
		piece := s[:end]
		if isVariable(piece) || prefixed && isMixedCaseID(piece) {
			o.placeholder(number)
		} else {
			*o = append(*o, piece...)
		}
		if end == len(s) {
			return
		}
		*o = append(*o, s[end])
		prefixed, s = s[end] == '_', s[end+1:]
	}
}

func isVariable(piece string) bool {
	if !hasDigit(piece) {
		return isLetterID(piece)
	}
	return strings.Trim(piece, "0123456789") == "" || !isTerm(piece)
}

// isLetterID reports a hexadecimal id that drew no digit. Hardly any word is spelt so.
func isLetterID(s string) bool { return len(s) >= 6 && strings.Trim(s, "abcdefABCDEF") == "" }

// isMixedCaseID tells the tail of "cus_NffrFeUfNVaHib" from a camel-case name by its share of capitals.
func isMixedCaseID(s string) bool {
	capitals := 0
	for _, r := range s {
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	return len(s) >= 12 && capitals*4 >= len(s) && capitals < len(s) && !isTerm(s)
}
