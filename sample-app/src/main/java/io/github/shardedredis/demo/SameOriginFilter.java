package io.github.shardedredis.demo;

import java.io.IOException;
import java.util.Set;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.http.HttpHeaders;
import org.springframework.web.filter.OncePerRequestFilter;

/**
 * Keeps other sites away. Listening on loopback is not enough, since any page that is
 * open in the visitor's browser can send requests there.
 */
final class SameOriginFilter extends OncePerRequestFilter {

	/** Any other name is one that a site has pointed at this machine. */
	private static final Set<String> HOSTS = Set.of("127.0.0.1", "localhost");

	private static final Set<String> READS = Set.of("GET", "HEAD");

	private static final String POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

	@Override
	protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
			throws ServletException, IOException {
		response.setHeader("Content-Security-Policy", POLICY);
		response.setHeader("X-Content-Type-Options", "nosniff");
		// Browsers name the origin of every request that is not a read.
		boolean ours = ("http://" + request.getHeader(HttpHeaders.HOST)).equals(request.getHeader(HttpHeaders.ORIGIN));
		if (HOSTS.contains(request.getServerName()) && (ours || READS.contains(request.getMethod()))) {
			chain.doFilter(request, response);
		}
		else {
			response.setStatus(HttpServletResponse.SC_FORBIDDEN);
			response.setContentType("text/plain");
			response.getWriter().println("Only the demo's own page, at 127.0.0.1 or localhost, may ask this.");
		}
	}

}
