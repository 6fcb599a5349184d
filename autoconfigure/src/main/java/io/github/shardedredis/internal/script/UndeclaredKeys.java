package io.github.shardedredis.internal.script;

import java.util.List;
import java.util.Locale;
import java.util.function.BooleanSupplier;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisNoScriptException;

import io.github.shardedredis.internal.dispatch.Targets;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.migration.Intent;
import io.github.shardedredis.internal.migration.MovingKeys;
import io.github.shardedredis.internal.routing.LuaScript;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.routing.Planner;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.routing.RoutingErrors;
import io.github.shardedredis.internal.routing.ScriptGuard;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.ring.HashRing;

/**
 * Looks after the keys that a script or a {@code SORT} touches without naming them. It
 * has them moved first during a reshard, and puts a guard on scripts.
 */
public final class UndeclaredKeys {

	private final KnownScripts scripts = new KnownScripts();

	private final ScriptTexts texts;

	private volatile ScriptGuard guard;

	private final MovingKeys moving;

	private final Rehearsal rehearsal;

	private final ReservedKeys reserved;

	private final BooleanSupplier strictTags;

	public UndeclaredKeys(MovingKeys moving, Rehearsal rehearsal, ReservedKeys reserved, BooleanSupplier strictTags) {
		this.texts = new ScriptTexts(this.scripts, reserved);
		this.strictTags = strictTags;
		this.moving = moving;
		this.rehearsal = rehearsal;
		this.reserved = reserved;
		this.guard = new ScriptGuard(null, null, reserved.progress());
	}

	public List<byte[]> scriptSources() {
		return this.scripts.sources();
	}

	public void observe(Targets targets, CommandArguments command) {
		this.texts.observe(targets, command);
	}

	public @Nullable LuaScript scriptOf(CommandArguments command) {
		return this.scripts.calledBy(command);
	}

	/** Returns what a command that has been planned as one send really needs. */
	public Plan adjust(Layout layout, Planner planner, Route route, Plan.Send send) {
		if (tagSources(layout, planner, route, send.command()).isEmpty()) {
			return send;
		}
		ScriptCall call = (!layout.isResharding() && hasText(send.command())) ? callOf(send.command(), true, layout)
				: null;
		return (call != null) ? new Plan.Send(send.shard(), call.withText()) : Plan.Procedure.BUILT_KEYS;
	}

	/** Returns null for a function, an unseen script, and one that can go as it is. */
	public @Nullable ScriptCall callOf(CommandArguments command, boolean guarded, Layout layout) {
		LuaScript script = (guarded || ScriptCall.isBySha(command)) ? scriptOf(command) : null;
		if (guarded) {
			return ScriptCall.behind(guardFor(layout), script, command);
		}
		byte[] source = (script != null) ? script.source() : null;
		return (source != null) ? new ScriptCall(command, source, Commands.word(command, 1).toLowerCase(Locale.ROOT))
				: null;
	}

	/** Moves the keys that a command may build, and returns it with its guard. */
	public CommandArguments prepare(ActiveLayout active, Planner planner, Route route, CommandArguments command) {
		return forms(active, planner, route, command).get(0);
	}

	/** Sends a script's text only to a server that lacks it. */
	public @Nullable Object run(ActiveLayout active, ShardSession owner, Planner planner, Route route,
			CommandArguments command) {
		List<CommandArguments> forms = forms(active, planner, route, command);
		if (forms.size() > 1) {
			Object reply = owner.ask(forms.get(1));
			if (!Replies.isError(reply, "NOSCRIPT")) {
				return Replies.orThrow(reply);
			}
		}
		return owner.call(forms.get(0));
	}

	/**
	 * Returns the command to send, and then a shorter one to try first, if there is one.
	 */
	private List<CommandArguments> forms(ActiveLayout active, Planner planner, Route route, CommandArguments command) {
		Layout layout = active.layout();
		List<byte[]> sources = tagSources(layout, planner, route, command);
		this.moving.pullTags(active, sources, (route.kind() == Route.Kind.SORT) ? Intent.FIND : Intent.WRITE);
		if (sources.isEmpty() || route.kind() == Route.Kind.SORT) {
			return List.of(command);
		}
		LuaScript script = this.texts.find(active, active.owner(sources.get(0)), command);
		if (script == null) {
			// This gets the server's own error, even if the script is loaded meanwhile.
			return List.of(Commands.with(command, 1, ""));
		}
		ScriptCall call = ScriptCall.behind(guardFor(layout), script, command);
		if (call == null) {
			return List.of(unguarded(layout, command));
		}
		return hasText(command) ? List.of(call.withText()) : List.of(call.withText(), call.bySha());
	}

	private CommandArguments unguarded(Layout layout, CommandArguments command) {
		if (!enforces(layout)) {
			this.rehearsal.observeUnseenScript(layout);
			return command;
		}
		if (Commands.word(command, 0).startsWith("FCALL")) {
			throw RoutingErrors.refused("FCALL", "The function's Lua code cannot be read, so it could write keys "
					+ "on the wrong shard. Grant the user +function|list");
		}
		// Callers that have the text answer this error by sending it.
		throw new JedisNoScriptException("NOSCRIPT The script's text is not known, so it could write keys on the "
				+ "wrong shard. Use EVAL, or load it with scriptLoad on a sharded connection.");
	}

	/** Returns keys whose hash tags a command may use for keys that it does not name. */
	private List<byte[]> tagSources(Layout layout, Planner planner, Route route, CommandArguments command) {
		if (route.kind() == Route.Kind.SORT && layout.isResharding()) {
			return planner.patternKeys(layout, route, command);
		}
		LuaScript script = (route.kind() == Route.Kind.SCRIPT && guardsScripts(layout)) ? this.scripts.calledBy(command)
				: null;
		return (script != null && script.mayBuildKeys()) ? planner.keys(layout, route, command) : List.of();
	}

	/** Whether a script would get a guard if its text had been seen. */
	public boolean lacksScript(Layout layout, String sha) {
		return scriptOf(Commands.of(Protocol.Command.EVALSHA, sha)) == LuaScript.UNSEEN && guardsScripts(layout);
	}

	private boolean guardsScripts(Layout layout) {
		return enforces(layout) || this.rehearsal.target(layout) != null;
	}

	private boolean enforces(Layout layout) {
		return !layout.hasOneShard() || this.strictTags.getAsBoolean();
	}

	private ScriptGuard guardFor(Layout layout) {
		HashRing enforced = enforces(layout) ? layout.ring() : null;
		HashRing rehearsed = this.rehearsal.target(layout);
		ScriptGuard known = this.guard;
		if (!known.isFor(enforced, rehearsed)) {
			known = new ScriptGuard(enforced, rehearsed, this.reserved.progress());
			this.guard = known;
		}
		return known;
	}

	private static boolean hasText(CommandArguments command) {
		return Commands.is(command, 0, "EVAL") || Commands.is(command, 0, "EVAL_RO");
	}

}
