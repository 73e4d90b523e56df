package builtin

import (
	"net/url"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

var urls = []function.Definition{
	function.New("URL_ENCODE(text STRING) STRING", "Escaped for a form or a query, with + for a space.",
		kernel.Func1(func(s string) string { return javaEscapes.Replace(url.QueryEscape(s)) })),
	function.New("URL_DECODE(text STRING) STRING", "The reverse; NULL for a malformed escape.", kernel.Build1(decodeURL)),
	function.New("PARSE_URL(url STRING, part STRING) STRING",
		"The PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, QUERY or REF, not decoded; NULL if it is missing.", kernel.Try2(urlPart)),
	function.New("PARSE_URL(url STRING, part STRING, key STRING) STRING", "With 'QUERY', the value of one key.", kernel.Try3(queryValue)),
}

var javaEscapes = strings.NewReplacer("~", "%7E", "%2A", "*")

func decodeURL(dst []byte, s string) ([]byte, error) {
	decoded, err := url.QueryUnescape(s)
	return orNull(kernel.MendText(append(dst, decoded...), len(dst)), err == nil)
}

// protocols are those that Java knows. It takes any other text not to be a URL.
var protocols = []string{"https", "http", "ftp", "file", "mailto", "jar"}

// urlPart cuts the URL up itself, since net/url decodes the parts and refuses much that Java takes.
func urlPart(address, part string) (string, error) {
	scheme, rest, hasScheme := strings.Cut(strings.TrimSpace(address), ":")
	protocol := slices.IndexFunc(protocols, func(known string) bool { return strings.EqualFold(known, scheme) })
	file, ref, hasRef := strings.Cut(rest, "#")
	authority := ""
	file, hasAuthority := strings.CutPrefix(file, "//")
	if hasAuthority {
		end := strings.IndexAny(file, "/?")
		if end < 0 {
			end = len(file)
		}
		authority, file = file[:end], file[end:]
	}
	user, host, ok := splitAuthority(authority)
	if !ok || !hasScheme || protocol < 0 {
		return "", kernel.ErrNull
	}
	switch path, query, hasQuery := strings.Cut(file, "?"); part {
	case "PROTOCOL":
		return protocols[protocol], nil
	case "AUTHORITY":
		return orNull(authority, hasAuthority)
	case "USERINFO":
		return orNull(user, strings.Contains(authority, "@"))
	case "HOST":
		return host, nil
	case "FILE":
		return file, nil
	case "PATH":
		return path, nil
	case "QUERY":
		return orNull(query, hasQuery)
	case "REF":
		return orNull(ref, hasRef)
	}
	return "", kernel.ErrNull
}

func splitAuthority(authority string) (user, host string, ok bool) {
	host = authority
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		user, host = host[:at], host[at+1:]
	}
	bracket := strings.IndexByte(host, ']') + 1
	name, port, _ := strings.Cut(host[bracket:], ":")
	return user, host[:bracket+len(name)], strings.Trim(port, "0123456789") == ""
}

func queryValue(address, part, key string) (string, error) {
	if query, err := urlPart(address, part); err == nil && part == "QUERY" {
		for pair := range strings.SplitSeq(query, "&") {
			if name, value, ok := strings.Cut(pair, "="); ok && name == key {
				return value, nil
			}
		}
	}
	return "", kernel.ErrNull
}
