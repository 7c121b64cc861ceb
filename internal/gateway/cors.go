package gateway

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/plinth/plinth/internal/fault"
)

// Origins are the other sites whose pages may call the API, with a bearer token and never with a cookie.
type Origins map[string]bool

// ParseOrigins reads origins as browsers send them: a scheme, a host, and a port unless it is the usual one.
func ParseOrigins(texts []string) (Origins, error) {
	origins := Origins{}
	for _, text := range texts {
		origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/"))
		parsed, err := url.Parse(origin)
		if err != nil || parsed.Host == "" || strings.Contains(origin, "*") || origin != parsed.Scheme+"://"+parsed.Host {
			return nil, fault.New(fault.Invalid, "%q is not a CORS origin: give a scheme and a host, such as https://shop.example, with no path and no *", text)
		}
		if usual := map[string]string{"http": "80", "https": "443"}[parsed.Scheme]; usual != "" {
			origin = strings.TrimSuffix(origin, ":"+usual)
		}
		origins[origin] = true
	}
	return origins, nil
}

// admit makes a listed site's request look like a program's, and reports whether it is only a preflight.
func (o Origins) admit(w http.ResponseWriter, r *http.Request) (preflight bool) {
	if len(o) == 0 {
		return false
	}
	header, origin := w.Header(), r.Header.Get("Origin")
	header.Add("Vary", "Origin")
	if !o[origin] || sameOrigin(r) {
		return false
	}
	for _, name := range []string{"Cookie", "Origin", "Sec-Fetch-Site"} {
		r.Header.Del(name)
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Retry-After, Content-Disposition, X-Request-Id, X-Should-Retry")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "3600")
	return true
}
