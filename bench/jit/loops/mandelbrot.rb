inside = 0
size = 400
size.times do |row|
  size.times do |column|
    cr = 2.0 * column / size - 1.5
    ci = 2.0 * row / size - 1.0
    zr = zi = 0.0
    steps = 0
    while steps < 50 && zr * zr + zi * zi < 4.0
      t = zr * zr - zi * zi + cr
      zi = 2.0 * zr * zi + ci
      zr = t
      steps += 1
    end
    inside += 1 if steps == 50
  end
end
puts inside
