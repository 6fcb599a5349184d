package io.github.shardedredis.autoconfigure;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.StreamSupport;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.AbstractBindHandler;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.env.Environment;

import io.github.shardedredis.ring.KeyHash;
import io.github.shardedredis.ring.Placement;

/**
 * Refuses what Boot's binder would drop or change without a word, and explains what it
 * cannot convert. Properties outside {@code sharded.redis} pass untouched.
 */
final class StrictBindHandler extends AbstractBindHandler {

	private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{([A-Za-z_][\\w.-]*)(:[^}]*)?}");

	private static final Pattern MEANT_AS_SECONDS = Pattern.compile("[1-9]\\d?");

	private static final Pattern QUOTED = Pattern.compile("([\"']).*\\1");

	private final Environment environment;

	private final YamlScalars yaml = new YamlScalars();

	StrictBindHandler(BindHandler parent, Environment environment) {
		super(parent);
		this.environment = environment;
	}

	@Override
	public <T> @Nullable Bindable<T> onStart(ConfigurationPropertyName name, Bindable<T> target, BindContext context) {
		Class<?> type = target.getType().toClass();
		if (type == ShardedRedisProperties.class) {
			ConfiguredKeys.refuseUnknown(this.environment);
		}
		ConfigurationProperty property = ConfiguredKeys.ROOT.isAncestorOf(name) ? find(name, context.getSources())
				: null;
		if (property == null) {
			return super.onStart(name, target, context);
		}
		if (ConfiguredKeys.isGroup(type) && type != NodeProperties.class) {
			return isSetGroup(property, context) ? super.onStart(name, target, context) : null;
		}
		if (type != List.class || !isHiddenList(property, context)) {
			check(property, type);
		}
		return super.onStart(name, target, context);
	}

	private static @Nullable ConfigurationProperty find(ConfigurationPropertyName name,
			Iterable<ConfigurationPropertySource> sources) {
		for (ConfigurationPropertySource source : sources) {
			ConfigurationProperty property = source.getConfigurationProperty(name);
			if (property != null) {
				return property;
			}
		}
		return null;
	}

	/** YAML gives a group whose lines are all commented out an empty value. */
	private static boolean isSetGroup(ConfigurationProperty group, BindContext context) {
		ConfigurationPropertyName name = group.getName();
		if (!group.getValue().toString().isEmpty()) {
			throw new InvalidSettingException(name.toString(),
					"It is a group of properties, and takes no value of its own.", name.toString().endsWith(".ssl")
							? "Set " + name + ".enabled instead." : "Set the properties below it instead.");
		}
		return StreamSupport.stream(context.getSources().spliterator(), false)
			.anyMatch((source) -> hasParts(name, source));
	}

	private static boolean isHiddenList(ConfigurationProperty list, BindContext context) {
		return StreamSupport.stream(context.getSources().spliterator(), false)
			.takeWhile((source) -> source.getConfigurationProperty(list.getName()) == null)
			.anyMatch((source) -> hasParts(list.getName(), source));
	}

	private static boolean hasParts(ConfigurationPropertyName name, @Nullable ConfigurationPropertySource source) {
		return source != null && source.containsDescendantOf(name) == ConfigurationPropertyState.PRESENT;
	}

	private void check(ConfigurationProperty property, Class<?> type) {
		String name = property.getName().toString();
		if ((type == List.class || type == NodeProperties.class)
				&& hasParts(property.getName(), property.getSource())) {
			throw new InvalidSettingException(name,
					"It is given both as one value and in parts, and the parts would be ignored.",
					"Use one of the two forms.");
		}
		String text = resolve(property);
		Matcher placeholder = PLACEHOLDER.matcher(text);
		if (name.endsWith(".password") ? placeholder.matches() : placeholder.find()) {
			throw new InvalidSettingException(name, "Nothing defines its placeholder " + placeholder.group() + ".",
					"Set " + placeholder.group(1) + " as an environment variable or a property.");
		}
		if (!name.endsWith(".password") && QUOTED.matcher(text.strip()).matches()) {
			throw new InvalidSettingException(name,
					"Its quotes would be part of the value: only YAML and shells take them off.", "Remove the quotes.");
		}
		if (type == Duration.class && MEANT_AS_SECONDS.matcher(text.strip()).matches()) {
			throw new InvalidSettingException(name, "Without a unit, " + text + " would be read as milliseconds.",
					"Write " + text + "s or " + text + "ms.");
		}
		this.yaml.refuseMangled(name, followPlaceholder(property), type);
	}

	private String resolve(ConfigurationProperty property) {
		return String.valueOf(
				new PropertySourcesPlaceholdersResolver(this.environment).resolvePlaceholders(property.getValue()));
	}

	private ConfigurationProperty followPlaceholder(ConfigurationProperty property) {
		Matcher placeholder = PLACEHOLDER.matcher(property.getValue().toString());
		ConfigurationProperty source = placeholder.matches()
				? find(ConfigurationPropertyName.adapt(placeholder.group(1), '.'),
						ConfigurationPropertySources.get(this.environment))
				: null;
		return (source != null) ? source : property;
	}

	@Override
	public @Nullable Object onFailure(ConfigurationPropertyName name, Bindable<?> target, BindContext context,
			Exception error) throws Exception {
		if (!ConfiguredKeys.ROOT.isAncestorOf(name) || error instanceof BindException
				|| error instanceof InvalidSettingException) {
			return super.onFailure(name, target, context, error);
		}
		// The cause is left out, since it quotes values.
		if (error instanceof UnboundConfigurationPropertiesException) {
			throw new InvalidSettingException(name.toString(), "Its entries are not numbered from 0 without a gap.",
					"Renumber them. " + ConfiguredNode.WHOLE_LIST);
		}
		Class<?> type = target.getType().toClass();
		ConfigurationProperty property = find(name, context.getSources());
		if (type == Duration.class && property != null && resolve(property).matches("\\s*\\d{1,9}(ms|s|m|h|d)\\s*")) {
			// A properties file keeps the spaces at the end of a line, and only Boot's
			// converter for durations minds them.
			return DurationStyle.detectAndParse(resolve(property).strip());
		}
		boolean quotable = type != List.class && !ConfiguredKeys.isGroup(type) && type != String.class;
		String value = (property != null && quotable) ? "'" + resolve(property).replaceAll(".*@", "...@") + "'"
				: "Its value";
		throw new InvalidSettingException(name.toString(), value + " is not valid there.",
				"Use " + expected(type) + ".");
	}

	private static String expected(Class<?> type) {
		if (type == Placement.class) {
			return "one of: " + Arrays.stream(Placement.values()).map(Placement::id).collect(Collectors.joining(", "));
		}
		if (type == KeyHash.class) {
			return "one of: " + Arrays.stream(KeyHash.values()).map(KeyHash::id).collect(Collectors.joining(", "));
		}
		if (type == Duration.class) {
			return "a whole number and a unit, such as 500ms, 2s or 5m";
		}
		if (type == Boolean.class || type == boolean.class) {
			return "true or false";
		}
		return (type == Integer.class) ? "a whole number below 2147483648" : "text, such as host:port for a node";
	}

}
