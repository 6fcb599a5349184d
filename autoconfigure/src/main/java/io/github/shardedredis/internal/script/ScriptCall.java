package io.github.shardedredis.internal.script;

import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.routing.LuaScript;
import io.github.shardedredis.internal.routing.ScriptGuard;
import io.github.shardedredis.internal.transport.Commands;

/**
 * A call of a script whose text is known, so that it can be sent with the text or
 * without.
 *
 * @param command the caller's own
 */
@SuppressWarnings("ArrayRecordComponent")
public record ScriptCall(CommandArguments command, byte[] source, String sha) {

	/** Returns null if the script's text is not known. */
	static @Nullable ScriptCall behind(ScriptGuard guard, @Nullable LuaScript script, CommandArguments command) {
		LuaScript.Guarded guarded = (script != null) ? script.behind(guard) : null;
		return (guarded != null) ? new ScriptCall(command, guarded.source(), guarded.sha()) : null;
	}

	static boolean isBySha(CommandArguments command) {
		return Commands.word(command, 0).startsWith("EVALSHA");
	}

	public CommandArguments withText() {
		return call("EVAL", this.source);
	}

	/** A caller who gives the text never has to wait for a second attempt. */
	public CommandArguments shortest() {
		return isBySha(this.command) ? bySha() : withText();
	}

	CommandArguments bySha() {
		return call("EVALSHA", this.sha);
	}

	private CommandArguments call(String name, Object script) {
		String suffix = Commands.word(this.command, 0).endsWith("_RO") ? "_RO" : "";
		CommandArguments call = Commands.of(Protocol.Command.valueOf(name + suffix), script);
		IntStream.range(2, this.command.size()).mapToObj(this.command::get).forEach(call::add);
		return call;
	}

}
