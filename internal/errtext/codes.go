package errtext

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// vendorCode matches codes that say what they are: Oracle's, MongoDB's, Prisma's,
// Entra's, an HRESULT, "ERR_1042", "HTTP_503" and "status:503".
var vendorCode = regexp.MustCompile(
	`^((ORA|PLS|TNS)-\d{5}|E\d{3,5}|P[12]\d{3}|AADSTS\d+|0x8[[:xdigit:]]{7}|HTTP/[\d.]+|` +
		`(?i:(err|error|errno|code|status|http)[_:-]?\d{1,5}))$`)

var (
	// codeCues are followed by a code of any kind.
	codeCues = strings.Fields("code errcode errorcode error_code statuscode status_code status errno sqlstate error " +
		"err exception signal http")
	// dataCodes make "code" a piece of data, as in "zip code 90210".
	dataCodes = strings.Fields(
		"zip postal post promo coupon discount voucher product item bar area verification tracking")
	// statusCues are followed by a status only if the number is one: "returned 503", but "returned 250 rows".
	statusCues = strings.Fields(
		"returned returns responded response replied reply answered said got received was with " +
			"failed unexpected upstream downstream server gateway api endpoint webhook")
	// quantities label a number that may look like a status, as in "id: 404".
	quantities = strings.Fields("line row offset index size length count port amount order user number")
)

// isCode reports whether word is a status or an error code, given what is around it.
func isCode(word string, before context, rest string) bool {
	if !hasDigit(word) {
		return false
	}
	cue := strings.ToLower(before.word)
	switch {
	case (!isDigit(word[0]) || strings.HasPrefix(word, "0x")) && vendorCode.MatchString(word):
		return true
	case cue == "code" && slices.Contains(dataCodes, strings.ToLower(before.earlier)):
		return false
	case slices.Contains(codeCues, cue):
		return len(word) <= 6 && !strings.ContainsAny(word, ":/") && !strings.HasSuffix(word, "s")
	}
	return isStatus(word, cue, before.gap, rest)
}

func isStatus(word, cue, gap, rest string) bool {
	status, _ := strconv.Atoi(word)
	phrase := http.StatusText(status)
	if len(word) != 3 || status < 300 || phrase == "" && (status < 520 || status > 530) {
		return false
	}
	labels := status >= http.StatusBadRequest && strings.HasPrefix(rest, ": ") // "stripe 429: slow down"
	rest = strings.TrimLeft(rest, " :(-")
	switch {
	case strings.HasSuffix(cue, "id"), slices.Contains(quantities, cue),
		startsWithAny(rest, "ms", "bytes", "rows", "items", "seconds"):
		return false
	case labels, cue == "", strings.HasPrefix(cue, "http"), slices.Contains(statusCues, cue),
		strings.ContainsAny(gap, ":([>"):
		return true
	case status == http.StatusNotFound:
		return strings.HasPrefix(rest, phrase) // "invoice 404 not found" is about an invoice
	}
	return phrase != "" && startsWithAny(rest, phrase) || startsWithAny(rest, "error", "response", "status")
}

func startsWithAny(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool {
		return len(s) >= len(p) && strings.EqualFold(s[:len(p)], p)
	})
}
