package io.github.shardedredis.internal.routing;

import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/**
 * A user's script, and the same script behind a guard that stops it before it touches a
 * key that could be on another shard.
 */
public final class LuaScript {

	/** Stands for a function or a script whose text has yet to be found. */
	public static final LuaScript UNSEEN = new LuaScript(null, true);

	/**
	 * A call with a literal name, and the declared keys with which its arguments begin.
	 */
	private static final Pattern CALL = Pattern
		.compile("\\b(?:redis|server)\\.p?call\\(\\s*['\"](\\w+)['\"]((?:\\s*,\\s*KEYS\\[\\w+]){0,16})\\s*([,)])");

	/** Any other way to reach the server, or to change what {@code KEYS} holds. */
	private static final Pattern DOUBT = Pattern.compile("\\b(?:redis|server)\\b(?!\\.(?!p?call)\\w)"
			+ "|\\bKEYS\\[[^]]*]\\s*(?:,[^()=\\n]*)?=(?!=)|(?<!#|pairs\\(|unpack\\()\\bKEYS\\b(?!\\[)");

	private final byte @Nullable [] source;

	private final boolean mayBuildKeys;

	private volatile @Nullable Guarded guarded;

	private LuaScript(byte @Nullable [] source, boolean mayBuildKeys) {
		this.source = source;
		this.mayBuildKeys = mayBuildKeys;
	}

	public static LuaScript of(byte[] source) {
		String rest = CALL.matcher(text(source)).replaceAll((call) -> isPlain(call) ? "" : "$0");
		return new LuaScript(source.clone(), DOUBT.matcher(rest).find());
	}

	private static boolean isPlain(MatchResult call) {
		Route route = RouteTable.all().get(call.group(1).toUpperCase(Locale.ROOT));
		if (route == null || route.kind() == Route.Kind.SORT || route.kind() == Route.Kind.EVERY_SHARD) {
			return false;
		}
		return call.group(3).equals(")") || route.kind() == Route.Kind.CHANNEL
				|| (route.kind() == Route.Kind.ONE_KEY && !call.group(2).isEmpty());
	}

	/** Whether it may touch keys that it does not declare. */
	public boolean mayBuildKeys() {
		return this.mayBuildKeys;
	}

	public byte @Nullable [] source() {
		return this.source;
	}

	/** Returns null if the script's text is not known. */
	public @Nullable Guarded behind(ScriptGuard guard) {
		Guarded known = this.guarded;
		if (this.source != null && (known == null || known.guard() != guard)) {
			String text = text(this.source);
			int start = text.startsWith("#!") ? text.indexOf('\n') + 1 : 0;
			byte[] bytes = (text.substring(0, start) + guard.preludeFor(text) + text.substring(start))
				.getBytes(StandardCharsets.ISO_8859_1);
			known = new Guarded(guard, bytes, DigestUtils.sha1Hex(bytes));
			this.guarded = known;
		}
		return known;
	}

	/** A script need not be UTF-8, and this keeps every byte. */
	private static String text(byte[] source) {
		return new String(source, StandardCharsets.ISO_8859_1);
	}

	/** The script behind one guard. */
	@SuppressWarnings("ArrayRecordComponent")
	public record Guarded(ScriptGuard guard, byte[] source, String sha) {
	}

}
