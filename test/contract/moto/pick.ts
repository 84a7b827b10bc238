export const pick = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));
