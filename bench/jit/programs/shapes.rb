# Classes, blocks and a hash of strings.
class Shape
  attr_reader :moves

  def initialize(size)
    @size = size
    @moves = 0
  end

  def grow(by)
    @size = (@size + by) % 97
    @moves += 1
  end
end

class Square < Shape
  def area() = @size * @size
  def name() = "square"
end

class Triangle < Shape
  def area() = @size * (@size + 1) / 2
  def name() = "triangle"
end

shapes = Array.new(500) { |n| (n % 3 == 0 ? Triangle : Square).new(n) }
totals = Hash.new(0)
1000.times do |round|
  shapes.each { |shape| shape.grow(round) }
  large = shapes.select { |shape| shape.area > 4000 }
  large.each { |shape| totals[shape.name] += shape.area }
end
puts totals.inspect, shapes.map(&:moves).inject(:+)
