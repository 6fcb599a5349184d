package io.github.shardedredis.autoconfigure;

import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.origin.Origin;
import org.springframework.boot.origin.PropertySourceOrigin;
import org.springframework.boot.origin.TextResourceOrigin;
import org.springframework.boot.origin.TextResourceOrigin.Location;
import org.springframework.core.io.Resource;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.ScalarEvent;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * Catches values that YAML has turned into something else than was typed: {@code 010}
 * into 8, {@code 1.10} into 1.1, {@code no} into false. Only the file still has the text.
 */
final class YamlScalars {

	private final Map<Resource, Map<String, String>> files = new HashMap<>();

	void refuseMangled(String name, ConfigurationProperty property, Class<?> type) {
		Object value = property.getValue();
		if (type == String.class && (value instanceof Number || value instanceof Boolean)
				&& !value.toString().equals(typed(property))) {
			throw new InvalidSettingException(name,
					"Without quotes, YAML reads this text as a number or a boolean, and changes it: 010 becomes 8, and no becomes false.",
					"Put the value in quotes.");
		}
		if (type != String.class && value instanceof Number number) {
			if (number.doubleValue() != Math.rint(number.doubleValue())) {
				throw new InvalidSettingException(name, number + " is not a whole number.", (type == Duration.class)
						? "Use a whole number and a unit, such as 1500ms." : "Use a whole number.");
			}
			String typed = typed(property);
			if (typed != null && typed.matches("0\\d+") && !typed.matches("0+" + number)) {
				throw new InvalidSettingException(name, "YAML reads " + typed + " as the octal number " + number + ".",
						"Remove the leading zeros.");
			}
		}
	}

	private @Nullable String typed(ConfigurationProperty property) {
		Origin origin = property.getOrigin();
		if (origin instanceof PropertySourceOrigin wrapper) {
			origin = wrapper.getOrigin();
		}
		if (origin instanceof TextResourceOrigin text && text.getResource() != null && text.getLocation() != null) {
			Location location = text.getLocation();
			return this.files.computeIfAbsent(text.getResource(), Parser::scalarsOf)
				.get(location.getLine() + ":" + location.getColumn());
		}
		return null;
	}

	/** Loads only when there is a YAML file, and so SnakeYAML. */
	private static final class Parser {

		static Map<String, String> scalarsOf(Resource file) {
			Map<String, String> scalars = new HashMap<>();
			try (Reader reader = new UnicodeReader(file.getInputStream())) {
				for (Event event : new Yaml().parse(reader)) {
					if (event instanceof ScalarEvent scalar) {
						Mark start = scalar.getStartMark();
						scalars.put(start.getLine() + ":" + start.getColumn(), scalar.getValue());
					}
				}
				return scalars;
			}
			catch (IOException ex) {
				throw new UncheckedIOException("Cannot read " + file + " again", ex);
			}
		}

	}

}
